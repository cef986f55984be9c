//! The one table of errors, and their HTTP and gRPC forms.
