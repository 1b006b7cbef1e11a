// Seeded random choices, so that a difference can be replayed from its seed.

export interface Random {
  int(below: number): number;
  chance(probability: number): boolean;
  pick<const T extends unknown[]>(...choices: T): T[number];
  /** One of the choices, or `undefined` half of the time. */
  maybe<const T extends unknown[]>(...choices: T): T[number] | undefined;
  /** Up to `most` values. */
  list<T>(most: number, make: () => T): T[];
}

export function seeded(seed: number): Random {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = (): number => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const int = (below: number): number => Math.floor(next() * below);
  const pick: Random["pick"] = (...choices) => choices[int(choices.length)];
  return {
    int,
    pick,
    chance: (probability) => next() < probability,
    maybe: (...choices) => (next() < 0.5 ? pick(...choices) : undefined),
    list: (most, make) => Array.from({ length: int(most + 1) }, make),
  };
}
