// irc-framework ships no types. These cover what the plugin uses.
declare module "irc-framework" {
  export interface ClientOptions {
    host: string;
    port: number;
    nick: string;
    auto_reconnect?: boolean;
  }

  export interface PrivmsgEvent {
    from_server: boolean;
    nick: string;
    target: string;
    message: string;
  }

  export class Client {
    readonly user: { nick: string };
    readonly connection: { end(): void };
    connect(options: ClientOptions): void;
    join(channel: string): void;
    raw(...words: string[]): void;
    on(event: "privmsg", listener: (event: PrivmsgEvent) => void): this;
    on(event: "socket close", listener: (error: Error | false) => void): this;
    on(event: "registered" | "nick in use" | "nick invalid", listener: () => void): this;
  }
}
