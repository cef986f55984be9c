//! What a service's role and certificate let it reach.

use crate::harness::*;

const WITH_A_ROLE: [Peer; 4] = [Peer::Oauth, Peer::Keyvault, Peer::Docs, Peer::Todo];
const INSUFFICIENT_PRIVILEGE: &str = "42501";

#[test]
fn each_role_is_denied_the_others_tables() {
    let stack = Stack::shared();
    for service in WITH_A_ROLE {
        let reachable = stack.sql(&format!(
            "SELECT DISTINCT relnamespace::regnamespace FROM pg_class
             WHERE relnamespace::regnamespace::text !~ '^(pg_|information_)' AND relkind IN ('r', 'v', 'm', 'p')
               AND (has_table_privilege('leasehold_{service}', oid, 'DELETE, TRUNCATE')
                 OR has_any_column_privilege('leasehold_{service}', oid, 'SELECT, INSERT, UPDATE'))"
        ));
        assert_eq!(reachable, [[service.name()]]);
        for owner in WITH_A_ROLE {
            let read = stack.sql_as(service, &format!("SELECT count(*) FROM {owner}.migrations"));
            let refusal =
                read.err().map(|error| error.as_database_error().unwrap().code().unwrap().into_owned());
            assert_eq!(refusal.as_deref(), (service != owner).then_some(INSUFFICIENT_PRIVILEGE));
        }
    }
}

#[test]
fn published_functions_have_named_callers_and_a_fixed_search_path() {
    let careless = Stack::shared().sql(
        "SELECT oid::regproc FROM pg_proc WHERE prosecdef AND pronamespace::regnamespace::text !~ '^pg_'
         AND (has_function_privilege('public', oid, 'EXECUTE') OR coalesce(proconfig::text, '') !~ 'search_path')",
    );
    assert_eq!(careless, Vec::<Vec<String>>::new());
}

#[test]
fn a_service_is_recognised_only_by_its_own_certificate() {
    let stack = Stack::shared();
    block_on(stack.channel(Peer::Consumer, Peer::Docs).check_health()).unwrap();
    let identity = leasehold_runtime::Identity::load(&stack.certificate(Peer::Todo)).unwrap();
    let docs_as_keyvault =
        leasehold_runtime::Channel::new(identity, Peer::Keyvault, vec![stack.address(Peer::Docs)]);
    let refusal = block_on(docs_as_keyvault.check_health()).unwrap_err().to_string();
    assert!(refusal.contains("certificate not valid for name"), "{refusal}");
}
