//! The theory of strings: a walk through the product of the patterns' automata.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use regex_automata::hybrid::dfa::Cache;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::pattern::{Automaton, Characters, State};
use super::search::Sizes;
use super::{Answer, Cause, Shape, Solver, Term, Undecided};

const MAX_LENGTH: u64 = 16 << 20;
const MAX_STATES: usize = 200_000;
/// How many strings are tried on a pattern that has no automaton.
const GUESSES: u64 = 24;
const PREFERRED: &str = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-_.";

struct Machine {
    source: Rc<str>,
    automaton: Rc<Automaton>,
    cache: Cache,
    start: State,
    wanted: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    states: Vec<State>,
    /// The excluded words that start with what has been read, and how many bytes that is.
    words: Option<(Range<usize>, usize)>,
}

/// The positions reached by the strings of one length, each with the position and character before it.
type Layer = BTreeMap<usize, (usize, char)>;

struct Product<'a> {
    machines: &'a mut [Machine],
    /// Sorted.
    excluded: Vec<&'a str>,
    alphabet: Vec<char>,
    positions: Vec<Position>,
    numbers: FxHashMap<Position, usize>,
    edges: FxHashMap<usize, Rc<[(usize, char)]>>,
}

impl Solver {
    pub(super) fn build_string(&mut self, literals: &[Term]) -> Answer<Value> {
        let shapes: Vec<_> = literals.iter().map(|&literal| self.terms.shape(literal)).collect();
        let (mut sizes, mut excluded, mut patterns) = (Sizes::ANY, BTreeSet::new(), Vec::new());
        let mut listed: Option<&BTreeSet<String>> = None;
        for (shape, literal) in shapes.iter().zip(literals) {
            match (&**shape, !literal.is_negated()) {
                (Shape::MinSize(_, least), holds) => sizes.require(*least, holds),
                (Shape::Matches(source), wanted) => patterns.push((source, wanted)),
                (Shape::Strings(set), false) => excluded.extend(set.iter().map(String::as_str)),
                (Shape::Strings(set), true)
                    if listed.is_none_or(|other| set.len() < other.len()) =>
                {
                    listed = Some(set);
                }
                _ => {}
            }
        }
        self.spend(excluded.len())?;
        let known =
            literals.iter().zip(&shapes).filter(|(_, shape)| !matches!(***shape, Shape::Opaque(_)));
        let known: Vec<Term> = known.map(|(literal, _)| *literal).collect();
        let fits =
            |solver: &mut Self, text: &str| known.iter().all(|&term| solver.names(term, text));
        if let Some(listed) = listed {
            let mut candidates = listed.iter().filter(|text| !excluded.contains(text.as_str()));
            return Ok(candidates.find(|text| fits(self, text)).map(|text| text.as_str().into()));
        }

        let mut machines = Vec::new();
        let mut hardest = None;
        for &(source, wanted) in &patterns {
            let automaton = self.patterns.automaton(source);
            match automaton.and_then(|automaton| Some((automaton.start()?, automaton))) {
                Some(((cache, start), automaton)) => {
                    self.spend(50 + cache.memory_usage() / 64)?;
                    machines.push(Machine {
                        source: Rc::clone(source),
                        automaton,
                        cache,
                        start,
                        wanted,
                    });
                }
                None => hardest = Some(source),
            }
        }
        let mut product = Product::new(&mut machines, excluded.into_iter().collect());
        self.spend(product.alphabet.len() * 4)?;
        let Some(mut text) = product.shortest(sizes, self)? else { return Ok(None) };
        for guess in 1..=GUESSES {
            if fits(self, &text) {
                return Ok(Some(text.into()));
            }
            product.reorder(guess);
            let longer = Sizes { min: sizes.min + guess / 2, ..sizes };
            text = product.shortest(longer, self)?.unwrap_or(text);
        }
        let source = hardest.or(patterns.first().map(|(source, _)| *source));
        Err(source.map_or(Cause::TooLarge, |source| Cause::Pattern(Rc::clone(source))).into())
    }
}

impl<'a> Product<'a> {
    fn new(machines: &'a mut [Machine], excluded: Vec<&'a str>) -> Self {
        let classes = machines.iter().flat_map(|machine| &machine.automaton.classes);
        let spelled = excluded.iter().flat_map(|word| word.chars()).collect();
        let alphabet = alphabet(&classes.collect::<Vec<_>>(), &spelled);
        let states = machines.iter().map(|machine| machine.start).collect();
        let start =
            Position { states, words: (!excluded.is_empty()).then_some((0..excluded.len(), 0)) };
        let numbers = FxHashMap::from_iter([(start.clone(), 0)]);
        Self {
            machines,
            excluded,
            alphabet,
            positions: vec![start],
            numbers,
            edges: FxHashMap::default(),
        }
    }

    /// Makes the next search prefer other characters.
    fn reorder(&mut self, seed: u64) {
        self.alphabet.extend(PREFERRED.chars().chain(['!', ' ', '/']).filter(|_| seed == 1));
        fastrand::Rng::with_seed(seed).shuffle(&mut self.alphabet);
        self.edges.clear();
    }

    fn shortest(&mut self, sizes: Sizes, solver: &mut Solver) -> Answer<String> {
        if sizes.min > sizes.max {
            return Ok(None);
        }
        // Below the least length, the layers repeat sooner or later, and the rest can be skipped.
        let mut layers = vec![Layer::from([(0, (0, ' '))])];
        let mut seen = FxHashMap::<Vec<usize>, u64>::default();
        let mut cycle = None;
        while layers.len() as u64 <= sizes.min && cycle.is_none() {
            let next = self.advance(&layers[layers.len() - 1], &FxHashSet::default(), solver)?;
            let length = layers.len() as u64;
            cycle = seen
                .insert(next.keys().copied().collect(), length)
                .map(|first| (first, length - first));
            layers.push(next);
        }
        let early = |length: u64| match cycle {
            Some((first, period)) if length > first => {
                &layers[(first + 1 + (length - first - 1) % period) as usize]
            }
            _ => &layers[length as usize],
        };

        let mut late = vec![early(sizes.min).clone()];
        let mut visited = FxHashSet::default();
        let mut position = 'found: loop {
            let layer = &late[late.len() - 1];
            for &position in layer.keys() {
                if self.accepts(position)? {
                    break 'found position;
                }
            }
            if layer.is_empty() || late.len() as u64 > sizes.max - sizes.min {
                return Ok(None);
            }
            visited.extend(layer.keys());
            late.push(self.advance(layer, &visited, solver)?);
        };
        if sizes.min > MAX_LENGTH {
            return Err(Cause::TooLarge.into());
        }
        solver.spend(sizes.min as usize / 16)?;
        let backwards =
            late[1..].iter().rev().chain((1..=sizes.min).rev().map(early)).map(|layer| {
                let c;
                (position, c) = layer[&position];
                c
            });
        Ok(Some(backwards.collect::<String>().chars().rev().collect()))
    }

    fn advance(
        &mut self,
        layer: &Layer,
        skipped: &FxHashSet<usize>,
        solver: &mut Solver,
    ) -> Result<Layer, Undecided> {
        let mut next = Layer::new();
        for &from in layer.keys() {
            let edges = self.edges(from, solver)?;
            solver.spend(2 + 2 * edges.len())?;
            for &(to, c) in edges.iter().filter(|(to, _)| !skipped.contains(to)) {
                next.entry(to).or_insert((from, c));
            }
        }
        Ok(next)
    }

    fn edges(
        &mut self,
        from: usize,
        solver: &mut Solver,
    ) -> Result<Rc<[(usize, char)]>, Undecided> {
        if let Some(edges) = self.edges.get(&from) {
            return Ok(Rc::clone(edges));
        }
        solver.spend(self.alphabet.len() * (2 + self.machines.len()))?;
        if self.positions.len() > MAX_STATES {
            return Err(Cause::TooLarge.into());
        }
        let (origin, mut edges) = (self.positions[from].clone(), BTreeMap::new());
        'letters: for &c in &self.alphabet {
            let mut states = Vec::with_capacity(origin.states.len());
            for (machine, &state) in self.machines.iter_mut().zip(&origin.states) {
                match machine.automaton.step(&mut machine.cache, state, c) {
                    Some(State::Decided(outcome)) if outcome != machine.wanted => continue 'letters,
                    Some(state) => states.push(state),
                    None => return Err(machine.too_large()),
                }
            }
            let words = origin.words.clone().and_then(|(range, read)| {
                let words = &self.excluded[range.clone()];
                let next = |word: &str| word[read..].chars().next();
                let start = range.start + words.partition_point(|word| next(word) < Some(c));
                let end = range.start + words.partition_point(|word| next(word) <= Some(c));
                (start < end).then_some((start..end, read + c.len_utf8()))
            });
            let to =
                *self.numbers.entry(Position { states, words }).or_insert_with_key(|position| {
                    self.positions.push(position.clone());
                    self.positions.len() - 1
                });
            edges.entry(to).or_insert(c);
        }
        Ok(Rc::clone(self.edges.entry(from).or_insert(edges.into_iter().collect())))
    }

    fn accepts(&mut self, position: usize) -> Result<bool, Undecided> {
        let Position { states, words } = &self.positions[position];
        for (machine, &state) in self.machines.iter_mut().zip(states) {
            let accepts = machine.automaton.accepts(&mut machine.cache, state);
            if accepts.ok_or_else(|| machine.too_large())? != machine.wanted {
                return Ok(false);
            }
        }
        Ok(words.as_ref().is_none_or(|(range, read)| self.excluded[range.start].len() > *read))
    }
}

impl Machine {
    fn too_large(&self) -> Undecided {
        Cause::Pattern(Rc::clone(&self.source)).into()
    }
}

/// One character of each sort that the classes tell apart, the most readable first.
/// A character that is `spelled` in an excluded word is a sort of its own.
fn alphabet(classes: &[&Characters], spelled: &BTreeSet<char>) -> Vec<char> {
    let ranges = classes.iter().copied().flatten().copied().chain(spelled.iter().map(|&c| (c, c)));
    let edges = ranges.flat_map(|(first, last)| [Some(first), (last..=char::MAX).nth(1)]).flatten();
    let edges: BTreeSet<char> = edges.chain(['\0']).collect();
    let holds = |class: &Characters, c: char| {
        class
            .get(class.partition_point(|&(_, last)| last < c))
            .is_some_and(|&(first, _)| first <= c)
    };
    let mut sorts = FxHashSet::default();
    let candidates = PREFERRED.chars().chain(' '..='~').chain(['é', '\n']).chain(edges);
    let sort = |c: char| -> (Option<&char>, Vec<bool>) {
        (spelled.get(&c), classes.iter().map(|class| holds(class, c)).collect())
    };
    candidates.filter(|&c| sorts.insert(sort(c))).collect()
}
