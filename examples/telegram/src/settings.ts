/** Which bot to run, and for whom. */
export interface TelegramSettings {
  /** From BotFather. */
  token: string;
  /** The Bot API's address, without a trailing slash. */
  apiRoot: string;
  /** The ids of the users who may talk to the bot, or `*` for everyone. */
  allowFrom: readonly string[];
}

/** Reads the settings. None has a default, and no error quotes a value, which might be the token. */
export function settingsFromEnv(env: NodeJS.ProcessEnv): TelegramSettings {
  function read(name: string, shape: RegExp, meaning: string): string {
    const value = env[name]?.trim() ?? "";
    if (!shape.test(value)) throw new Error(`${name} must be ${meaning}`);
    return value;
  }
  const token = read("TELEGRAM_BOT_TOKEN", /^\d+:[\w-]+$/, "the token from BotFather, such as 123456:ABC-def");
  const root = read("TELEGRAM_API_ROOT", /^https?:\/\/[^\s@/][^\s@]*$/, "a URL, such as https://api.telegram.org");
  const ids = read("TELEGRAM_ALLOW_FROM", /^(\*|-?\d+([\s,]+-?\d+)*,?)$/, "numeric user ids with commas between, or *");
  return { token, apiRoot: root.replace(/\/+$/, ""), allowFrom: ids.split(/[\s,]+/).filter(Boolean) };
}
