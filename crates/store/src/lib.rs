//! Reading and committing sealed versions, for the todo and docs services.
