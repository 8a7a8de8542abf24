export * from "@turnpike/testkit";
