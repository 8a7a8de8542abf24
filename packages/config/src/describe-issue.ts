import type { AST } from "effect/SchemaAST";
import type { Issue } from "effect/SchemaIssue";
import type { ConfigPath, Problem } from "./config-error.js";
import { suggest } from "./suggest.js";

/** Puts Effect's issues in an operator's words. Effect's own messages can quote the value, which may be a secret. */
export function describeIssue(issue: Issue, path: ConfigPath = []): Problem[] {
  switch (issue._tag) {
    case "Pointer":
      return describeIssue(issue.issue, [...path, ...(issue.path as ConfigPath)]);
    case "Filter":
    case "Encoding":
      return describeIssue(issue.issue, path);
    case "Composite":
      return issue.issues.flatMap((inner) => describeIssue(inner, path));
    case "AnyOf": {
      const inner = issue.ast.annotations?.expected ? issue.issues.find(isInMapping) : issue.issues[0];
      return inner ? describeIssue(inner, path) : [{ path, message: mustBe(issue.ast) }];
    }
    case "InvalidType":
    case "OneOf":
      return [{ path, message: mustBe(issue.ast) }];
    case "MissingKey":
      return [{ path, message: `is missing. Add it. ${issue.annotations?.description ?? ""}`.trim() }];
    case "UnexpectedKey":
      return [unknownKey(issue.ast, path)];
    default:
      return [{ path, message: String(issue.annotations?.message ?? "is not valid.") }];
  }
}

function isInMapping(issue: Issue): boolean {
  return issue._tag === "Composite" && issue.ast._tag === "Objects";
}

function mustBe(ast: AST): string {
  if (ast._tag === "Arrays") return "must be a list: put the items in [ ], or start each with a dash.";
  if (ast._tag === "Objects") return "must be a mapping, written as key: value.";
  return `must be ${ast.annotations?.expected ?? "a single value"}.`;
}

function unknownKey(ast: AST, path: ConfigPath): Problem {
  const known = ast._tag === "Objects" ? ast.propertySignatures.map(({ name }) => String(name)) : [];
  const key = String(path.at(-1));
  // What does not look like a key may be a secret that has slipped into a key's place.
  if (/^(?!sk-)[a-z][a-z_. -]{0,38}\d?$/i.test(key))
    return { path, message: `is not a known key. ${suggest(key, known)}` };
  const message = `has a key that is not known. ${suggest(key, known)}`;
  return { path: path.slice(0, -1), message };
}
