import type { Observable } from "rxjs";
import type { Turn, TurnEvent } from "turnpike";

type Handler<T = Turn> = (turn: T) => Observable<TurnEvent>;
type Policy<In = Turn, Out = In> = (next: Handler<Out>) => Handler<In>;
