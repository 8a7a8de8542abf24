import { Clients } from "../load/clients.js";
import { expose } from "../rig/remote.js";

expose(new Clients());
