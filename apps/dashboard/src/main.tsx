import "./logo.svg";
