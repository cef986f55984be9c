//! Links between the services, and to Postgres, that break, lose replies or fall silent.

use std::thread::sleep;
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;

use super::{dice, endure, setting};
use crate::harness::*;

const PORT: u16 = 7484;
const FAULTS: [Link; 2] = [Link::Deaf, Link::Severed];
/// Only timeouts find a silent link, which takes a minute.
const FAULTS_PER_SILENCE: usize = 100;

/// Runs a service as `up` would, but with each of its links through a relay.
fn behind_relays(stack: &Stack, service: Peer, addresses: &[String; 5]) -> (Host, Vec<(String, Relay)>) {
    let address_of = |peer| &addresses[Peer::SERVICES.iter().position(|it| *it == peer).unwrap()];
    let mut host = stack.host(service, address_of(service), PORT);
    host.command.env("LEASEHOLD_PUBLIC_URL", format!("http://{}:{PORT}", address_of(Peer::Gateway)));
    let callees: &[Peer] = match service {
        Peer::Gateway => &[Peer::Oauth, Peer::Keyvault, Peer::Docs, Peer::Todo],
        Peer::Keyvault => &[],
        _ => &[Peer::Keyvault],
    };
    let mut relays = Vec::new();
    for &callee in callees {
        let relay = Relay::to(&format!("{}:{PORT}", address_of(callee)));
        host.command.env(format!("LEASEHOLD_{}_HOSTS", callee.name().to_uppercase()), &relay.address);
        relays.push((format!("{service} to {callee}"), relay));
    }
    if service != Peer::Gateway {
        let url = stack.role_url(service);
        let direct: PgConnectOptions = url.parse().unwrap();
        let relay = Relay::to(&match direct.get_socket() {
            Some(folder) => format!("{}/.s.PGSQL.{}", folder.display(), direct.get_port()),
            None => format!("{}:{}", direct.get_host(), direct.get_port()),
        });
        let login = url.rsplit_once("&user=").unwrap().1;
        let relayed = format!("postgres://{}/{}?user={login}", relay.address, direct.get_database().unwrap());
        host.command.env("LEASEHOLD_DATABASE_URL", relayed);
        relays.push((format!("{service} to Postgres"), relay));
    }
    host.start();
    (host, relays)
}

#[test]
fn every_acknowledged_write_lands_exactly_once_while_links_fail() {
    let (stack, addresses) = (Stack::private(), Peer::SERVICES.map(|_| own_address()));
    let (_hosts, relays): (Vec<_>, Vec<_>) =
        Peer::SERVICES.into_iter().map(|service| behind_relays(&stack, service, &addresses)).unzip();
    let links: Vec<_> = relays.into_iter().flatten().collect();
    let person = stack.person_at(&format!("http://{}:{PORT}", addresses[4]));

    let (mut dice, faults) = (dice(), setting("LEASEHOLD_TEST_FAULTS", links.len() + 1));
    endure(&stack, &person, faults, |number| {
        // So that the short form misses nothing, each link first loses replies in turn, and then all fall silent.
        let (chosen, fault) = match number {
            _ if number < links.len() => (&links[number..=number], Link::Deaf),
            _ if number % FAULTS_PER_SILENCE == links.len() => (&links[..], Link::Vanished),
            _ => (&links[dice.below(links.len())..][..1], FAULTS[dice.below(FAULTS.len())]),
        };
        println!("fault {number}: {fault:?} {:?}", chosen.iter().map(|(name, _)| name).collect::<Vec<_>>());
        // Postgres goes first, while calls still arrive and get stuck on it.
        let (database, services): (Vec<_>, Vec<_>) =
            chosen.iter().partition(|(name, _)| name.ends_with("Postgres"));
        database.iter().for_each(|(_, relay)| relay.set(fault));
        if fault == Link::Vanished {
            sleep(Duration::from_secs(1));
        }
        services.iter().for_each(|(_, relay)| relay.set(fault));
        sleep(Duration::from_millis(100 + dice.below(400) as u64));
        chosen.iter().for_each(|(_, relay)| relay.set(Link::Whole));
    });
}
