//! TODO and Kanban commands: plan, then commit with a receipt.
