const MAX_SESSIONS = 1000;
/** About 4,000 tokens. */
const MAX_SESSION_LENGTH = 16_000;

/** One turn, as the model saw it. */
export interface Exchange {
  question: string;
  answer: string;
}

/** The latest exchanges of the latest sessions, in memory. */
export class Conversations {
  /** The session that has been quiet longest comes first. */
  readonly #sessions = new Map<string, Exchange[]>();

  /** The exchanges of a session, oldest first. */
  recall(sessionKey: string | undefined): readonly Exchange[] {
    return (sessionKey && this.#sessions.get(sessionKey)) || [];
  }

  /** Adds an exchange. Turns without a session key share nothing. */
  remember(sessionKey: string | undefined, exchange: Exchange): void {
    if (!sessionKey) return;
    const exchanges = [...this.recall(sessionKey), exchange];
    let length = 0;
    const lastTooOld = exchanges.findLastIndex(({ question, answer }) => {
      length += question.length + answer.length;
      return length > MAX_SESSION_LENGTH;
    });
    this.#sessions.delete(sessionKey);
    this.#sessions.set(sessionKey, exchanges.slice(lastTooOld + 1));
    const [quietest] = this.#sessions.keys();
    if (quietest && this.#sessions.size > MAX_SESSIONS) this.#sessions.delete(quietest);
  }
}
