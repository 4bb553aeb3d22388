//! Changes schemas at random, and looks for a document that contradicts the verdict.

mod documents;
mod schemas;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use conformance::schema::breaks;
use conformance::schema::golden::Golden;
use fastrand::Rng;
use serde_json::Value;

use crate::support::repository;
use documents::Sampler;
use schemas::{DRAFTS, Writer, subschemas};

const DOCUMENTS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    /// No document is refused, and the old schema took at least one of those that were tried.
    Compatible,
    CompatibleButUntried,
    Broken,
    CannotTell,
    /// The change made a circle of references, or something that is no schema.
    Unreadable,
}

#[derive(Debug, Default)]
struct Tally {
    outcomes: BTreeMap<Outcome, usize>,
    /// How many of the breaks the random documents show too, which is the measure of their reach.
    also_found: usize,
}

impl Tally {
    /// Tries both directions. `pointer` leads to what was changed.
    fn judge(&mut self, seed: u64, pair: [&Value; 2], pointer: &str) {
        if pair[0] == pair[1] {
            return;
        }
        let found = [breaks(pair[0], pair[1]), breaks(pair[1], pair[0])];
        let validators = pair.map(jsonschema::validator_for);
        let ([Ok(forward), Ok(backward)], [Ok(first), Ok(second)]) = (found, validators) else {
            *self.outcomes.entry(Outcome::Unreadable).or_default() += 2;
            return;
        };
        let accepts = |document: &Value| [&first, &second].map(|it| it.is_valid(document));
        let (mut rng, favoured) = (Rng::with_seed(seed), keys_towards(pair[0], pointer));
        let documents = Vec::from_iter((0..DOCUMENTS).map(|index| {
            let (rng, root, favoured) = (&mut rng, pair[index % 2], &favoured);
            let document = Sampler {
                rng,
                root,
                favoured,
            }
            .value(root, 8);
            (accepts(&document), document)
        }));
        for (found, old, new) in [(forward, 0, 1), (backward, 1, 0)] {
            let case = || {
                format!(
                    "seed {seed}: {found:#?}\nold: {}\nnew: {}",
                    pair[old], pair[new]
                )
            };
            let is_lost = |accepted: [bool; 2]| accepted[old] && !accepted[new];
            let lost = documents.iter().find(|it| is_lost(it.0)).map(|it| &it.1);
            let shown = Vec::from_iter(found.iter().filter_map(|it| it.document.as_ref()));
            for document in &shown {
                let accepted = accepts(&serde_json::from_str(document).unwrap());
                assert!(is_lost(accepted), "{document} shows nothing; {}", case());
            }
            // That would mean that the suite and the validator read a keyword differently.
            let is_disputed = found.iter().any(|it| it.what.contains("does not confirm"));
            assert!(!is_disputed, "{}", case());
            let outcome = if !shown.is_empty() {
                self.also_found += usize::from(lost.is_some());
                Outcome::Broken
            } else if found.iter().any(|it| !it.certain) {
                Outcome::CannotTell
            } else if let Some(lost) = lost {
                panic!("said to be compatible, but {lost} is refused; {}", case());
            } else if documents.iter().any(|it| it.0[old]) {
                Outcome::Compatible
            } else {
                Outcome::CompatibleButUntried
            };
            *self.outcomes.entry(outcome).or_default() += 1;
        }
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.outcomes.get(&outcome).copied().unwrap_or(0)
    }

    fn percent(&self, outcome: Outcome) -> usize {
        100 * self.count(outcome) / self.outcomes.values().sum::<usize>()
    }
}

/// The words of `pointer`, and of the pointers to the references that lead there.
fn keys_towards(schema: &Value, pointer: &str) -> BTreeSet<String> {
    let references = subschemas(schema, "").into_iter().filter_map(|from| {
        let to = schema.pointer(&from)?["$ref"].as_str()?.strip_prefix('#')?;
        Some((from, to))
    });
    let (mut references, mut ways) = (Vec::from_iter(references), vec![pointer.to_owned()]);
    while let Some(index) = references
        .iter()
        .position(|(_, to)| ways.iter().any(|way| way.starts_with(to)))
    {
        ways.push(references.swap_remove(index).0);
    }
    ways.iter()
        .flat_map(|way| way.split('/'))
        .map(String::from)
        .collect()
}

/// `SCHEMA_SEEDS=1000..9000` chooses others.
fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("SCHEMA_SEEDS").map_or(usual, |seeds| {
        let (first, end) = seeds.split_once("..").expect("seeds such as 0..100");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

#[test]
fn no_document_contradicts_a_verdict_on_random_schemas() {
    let mut tally = Tally::default();
    for seed in seeds(0..600) {
        let mut rng = Rng::with_seed(seed);
        let mut writer = Writer::new(&mut rng, seed as usize % DRAFTS.len());
        let old = writer.file();
        let mut new = old.clone();
        // The same words can mean something else in another draft.
        match writer.rng.u8(..16) {
            0 => new["$schema"] = DRAFTS[[0, 2, 1, 4, 3][writer.draft]].into(),
            changes => (0..1 + changes % 3).for_each(|_| drop(writer.change(&mut new))),
        }
        tally.judge(seed, [&old, &new], "");
    }
    println!("{tally:?}");
    assert!(tally.percent(Outcome::Compatible) >= 30, "{tally:?}");
    assert!(tally.percent(Outcome::Broken) >= 10, "{tally:?}");
    assert!(tally.count(Outcome::CannotTell) > 0, "{tally:?}");
    assert!(tally.percent(Outcome::CannotTell) < 3, "{tally:?}");
    assert!(
        tally.also_found * 10 >= tally.count(Outcome::Broken) * 8,
        "{tally:?}"
    );
}

/// `SCHEMA_FILES` names other files than the reference's golden, with a colon between two.
#[test]
fn no_document_contradicts_a_verdict_on_real_schemas() {
    let golden = repository().join("golden/config-schema.snap");
    let files = std::env::var_os("SCHEMA_FILES").unwrap_or(golden.into());
    for file in std::env::split_paths(&files) {
        let old = Golden::read(&file).unwrap().schema;
        let draft = DRAFTS.iter().position(|it| old["$schema"] == *it);
        let mut tally = Tally::default();
        for seed in seeds(0..40) {
            let mut rng = Rng::with_seed(seed);
            let mut writer = Writer::new(&mut rng, draft.unwrap_or(DRAFTS.len() - 1));
            let mut new = old.clone();
            let pointer = writer.change(&mut new);
            tally.judge(seed, [&old, &new], &pointer);
        }
        println!("{}: {tally:?}", file.display());
        assert!(tally.percent(Outcome::Compatible) >= 25, "{tally:?}");
        assert!(tally.percent(Outcome::Broken) >= 15, "{tally:?}");
        assert!(tally.percent(Outcome::CannotTell) < 3, "{tally:?}");
        assert!(
            tally.also_found * 2 >= tally.count(Outcome::Broken),
            "{tally:?}"
        );
    }
}
