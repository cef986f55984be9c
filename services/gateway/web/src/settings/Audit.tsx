import type { ListAuditEventsResponse } from "../api/generated/oauth";
import { call } from "../api/http";
import { Loaded, useLoad } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { usePager } from "../ui/Pager";
import { Table } from "../ui/Table";
import { When } from "../ui/time";
import { capitalised } from "../ui/words";

export function Audit() {
  const { cursor, buttons } = usePager<number>();
  const listed = useLoad(
    () => call<ListAuditEventsResponse>("GET", "workspaces/{workspace}/audit", { cursor }),
    [cursor],
  );
  return (
    <Page title="Audit trail" about="Who was given, used or lost access. It holds no paths or text.">
      <Loaded from={listed}>
        {({ events, nextCursor }) => (
          <>
            <Table
              rows={events}
              keyOf={({ id }) => id}
              columns={[
                {
                  title: "Event",
                  cell: ({ action, detail }) => (
                    <>
                      {capitalised(action.replaceAll("_", " "))} <span class="muted">{detail}</span>
                    </>
                  ),
                },
                { title: "Who", roomy: true, cell: ({ email }) => email ?? "The operator" },
                { title: "When", cell: ({ at }) => <When at={at} /> },
              ]}
            />
            {buttons(nextCursor)}
          </>
        )}
      </Loaded>
    </Page>
  );
}
