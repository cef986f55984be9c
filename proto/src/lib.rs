//! The gRPC interfaces, and the JSON shapes generated from them.
