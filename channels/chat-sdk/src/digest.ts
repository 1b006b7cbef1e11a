import { createHash } from "node:crypto";

/** Stands for a text in a key, since keys are shown in logs. */
export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);
