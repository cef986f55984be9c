//! Inputs on which the fuzzer once broke the planner, and their near relations.

use leasehold_markdown::Reason;

use super::*;

#[test]
fn edits_at_the_top_neither_unsettle_frontmatter_nor_make_it() {
    check("---\n---\n", create("a", None, None), "---\n---\n\n- [ ] a\n");
    assert!(!plan("---\n---", &[Command::InitializeIds]).unwrap().changed);
    assert_eq!(refusal("- [ ] a\n---\n\n---\n- [ ] b\n", reorder(0, 1)).reason, Reason::WouldDisturb);
}
