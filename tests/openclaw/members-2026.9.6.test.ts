import { compareMembers } from "./members.ts";

await compareMembers("2026.9.6");
