#!/usr/bin/env bash
# Adds an item to a TODO list with grpcurl and jq, as a program with a consumer certificate.
#
#   LEASEHOLD_TOKEN=... examples/edit_list.sh CERTIFICATE_DIR OAUTH_HOST:PORT TODO_HOST:PORT TITLE
set -euo pipefail
certificate=$1 oauth=$2 todo=$3 title=$4

# call SERVICE HOST:PORT METHOD, with the request on standard input. Reflection supplies the types.
call() {
    grpcurl -cacert "$certificate/ca.crt" -cert "$certificate/tls.crt" -key "$certificate/tls.key" \
        -authority "$1.leasehold.internal" -max-time 30 \
        -expand-headers -rpc-header 'leasehold-ticket-bin: ${TICKET}' -d @ "$2" "leasehold.$1.v1.$3"
}

export TICKET=
TICKET=$(jq -n '{token: env.LEASEHOLD_TOKEN, wantedUses: 2}' | call oauth "$oauth" TicketService/Authenticate | jq -r .ticket)
document=$(echo '{}' | call todo "$todo" TodoService/ListDocuments | jq -r '.documents[0].documentId')
jq -n --arg document "$document" --arg title "$title" --arg key "$(date +%s)-$RANDOM" \
    '{documentId: $document, idempotencyKey: $key, title: $title}' | call todo "$todo" TodoService/CreateItem
