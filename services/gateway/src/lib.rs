//! HTTP, MCP and the web console.
