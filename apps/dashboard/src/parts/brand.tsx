import type { VNode } from "preact";
import logo from "../logo.svg";

export function Brand(): VNode {
  return (
    <h1 class="brand">
      <img src={logo} alt="" width={26} height={26} />
      Turnpike
    </h1>
  );
}
