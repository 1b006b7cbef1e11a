// What a Telegram message means, as pure functions.
import type { Chat, Message, MessageEntity, MessageOrigin, User } from "grammy/types";
import type { MentionFacts, SenderFacts, SupplementalContextFacts, TurnFacts } from "turnkit/plugin-sdk/core";

/** The bot, and who may talk to it. */
export interface Account {
  me: { id: number; username: string };
  allows(senderId: string): boolean;
}

/** Message ids repeat from chat to chat. */
export function keyOf(message: Message): string {
  return `${message.chat.id}:${message.message_id}`;
}

/** Each topic of a forum has a lane of its own. */
export function laneOf(message: Message): string {
  const topic = topicOf(message);
  return topic === undefined ? `${message.chat.id}` : `${message.chat.id}:${topic}`;
}

/** Outside a topic, `message_thread_id` names a chain of replies, and Telegram refuses to send to it. */
export function topicOf(message: Message): number | undefined {
  return message.is_topic_message ? message.message_thread_id : undefined;
}

export function textOf(message: Pick<Message, "text" | "caption">): string | undefined {
  return message.text ?? message.caption;
}

/** The command that opens a message, and the bot that it names, in lower case. A forwarded one is only text. */
export function commandOf(message: Message): { name: string; bot: string | undefined } | undefined {
  const entity = message.entities?.find(({ type, offset }) => type === "bot_command" && offset === 0);
  if (!entity || message.forward_origin) return undefined;
  const [name = "", bot] = spelling(message, entity).slice(1).split("@");
  return { name, bot };
}

export function isStop(message: Message, { me }: Account): boolean {
  const command = commandOf(message);
  return command?.name === "stop" && (command.bot === undefined || command.bot === me.username.toLowerCase());
}

/** All the facts of a turn but its text and media. */
export function factsOf(message: Message, account: Account): TurnFacts {
  const { chat } = message;
  const sender = senderOf(message, account);
  const allowed = account.allows(sender.id);
  const isPrivate = chat.type === "private";
  return {
    sender,
    conversation: {
      kind: isPrivate ? "direct" : "group",
      id: `${chat.id}`,
      label: nameOf(chat),
      threadId: topicOf(message),
    },
    reply: { replyToId: isPrivate ? undefined : `${message.message_id}` },
    access: {
      dm: { decision: allowed ? "allow" : "deny" },
      group: { policy: "allowlist", routeAllowed: true, senderAllowed: allowed, requireMention: true },
      commands: { authorized: allowed, allowTextCommands: true },
      mentions: mentionsOf(message, account),
    },
    supplemental: {
      quote: quoteOf(message, account),
      forwarded: message.forward_origin && forwardOf(message.forward_origin, account),
      thread: { label: message.reply_to_message?.forum_topic_created?.name },
    },
  };
}

/** Someone who writes as a chat, such as an anonymous administrator, has a stand-in bot in `from`. */
function senderOf(message: Message, { me }: Account): SenderFacts & { id: string } {
  const author = message.sender_chat ?? message.from ?? message.chat;
  return {
    id: `${author.id}`,
    name: nameOf(author),
    username: author.username,
    isBot: message.sender_chat ? message.is_automatic_forward : message.from?.is_bot,
    isSelf: author.id === me.id,
  };
}

function nameOf(who: User | Chat): string {
  return ("title" in who && who.title) || [who.first_name, who.last_name].filter(Boolean).join(" ");
}

/** Offsets count UTF-16 units, as JavaScript does. */
function spelling(message: Message, { offset, length }: MessageEntity): string {
  return (textOf(message) ?? "").slice(offset, offset + length).toLowerCase();
}

function mentionsOf(message: Message, { me }: Account): MentionFacts {
  const handle = `@${me.username.toLowerCase()}`;
  const namesMe = (entity: MessageEntity): boolean =>
    entity.type === "text_mention"
      ? entity.user.id === me.id
      : (entity.type === "mention" || entity.type === "bot_command") && spelling(message, entity).endsWith(handle);
  return {
    canDetectMention: true,
    wasMentioned: (message.entities ?? message.caption_entities ?? []).some(namesMe),
    implicitMentionKinds: repliedTo(message)?.from?.id === me.id ? ["reply_to_bot"] : [],
  };
}

/** In a topic, a message that answers nothing comes as a reply to the topic's creation. */
function repliedTo({ reply_to_message: original }: Message): Message | undefined {
  return original?.forum_topic_created ? undefined : original;
}

function quoteOf(message: Message, account: Account): SupplementalContextFacts["quote"] {
  const [original, excerpt] = [repliedTo(message), message.quote?.text];
  if (original) {
    const { id, name, isSelf } = senderOf(original, account);
    return {
      id: `${original.message_id}`,
      body: excerpt ?? textOf(original),
      sender: name,
      senderAllowed: isSelf || account.allows(id),
      isQuote: excerpt !== undefined,
    };
  }
  if (!message.external_reply) return undefined;
  const { from, senderAllowed } = forwardOf(message.external_reply.origin, account);
  return { body: excerpt, sender: from, senderAllowed, isQuote: excerpt !== undefined, isExternal: true };
}

function forwardOf(origin: MessageOrigin, account: Account): NonNullable<SupplementalContextFacts["forwarded"]> {
  const known = { fromType: origin.type, date: origin.date * 1000 };
  if (origin.type === "hidden_user") return { ...known, from: origin.sender_user_name, senderAllowed: false };
  const author =
    origin.type === "user" ? origin.sender_user : origin.type === "chat" ? origin.sender_chat : origin.chat;
  return { ...known, from: nameOf(author), fromId: `${author.id}`, senderAllowed: account.allows(`${author.id}`) };
}
