import "./theme.css";
import "./parts/parts.css";
import "./app.css";
import { render } from "preact";
import { App } from "./app.js";

render(<App />, document.body);
