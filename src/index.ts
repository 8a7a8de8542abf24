export * from "@turnpike/accounts";
export * from "@turnpike/core";
export * from "@turnpike/gateway";
export * from "@turnpike/policies";
export * from "@turnpike/stores";
export * from "@turnpike/transport-sse";
export * from "@turnpike/transport-ws";
