use leasehold_crypto::Keyring;
use leasehold_crypto::assets::Chunks;
use uuid::Uuid;

#[test]
fn chunks_open_only_whole_in_order_and_from_one_upload() {
    let keyring = Keyring::generate();
    let chunks = |version| Chunks::new(Uuid::nil(), Uuid::max(), version);
    let upload = || {
        let mut sealing = chunks(1);
        [(b"a", false), (b"b", false), (b"c", true)].map(|(chunk, last)| sealing.seal(&keyring, chunk, last))
    };
    let open = |version, sealed: &[&Vec<u8>]| {
        let mut opening = chunks(version);
        let opened =
            (1..).zip(sealed).map(|(count, chunk)| opening.open(&keyring, chunk, count == sealed.len()));
        opened.collect::<Result<Vec<_>, _>>().ok().map(|chunks| chunks.concat())
    };
    let ([a, b, c], [_, other_b, _]) = (upload(), upload());

    assert_eq!(open(1, &[&a, &b, &c]).unwrap(), b"abc");
    assert_eq!(open(2, &[&a, &b, &c]), None);
    for altered in [&[&a, &b][..], &[&a, &c], &[&b, &a, &c], &[&a, &other_b, &c]] {
        assert_eq!(open(1, altered), None);
    }
}
