import { map } from "rxjs";
import { fromOperator } from "turnpike";

export const dropPadding = fromOperator(
  map((event) => (event.type === "response.output_text.delta" ? event.with({ obfuscation: undefined }) : event)),
);
