//! JSON Canvas boards, and the briefs that draw them.
