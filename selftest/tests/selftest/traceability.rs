//! Requirements, checks and their ids hold together.

use std::collections::{BTreeSet, HashMap};

use conformance::check::Check;
use conformance::corpus::Corpus;
use conformance::requirements::{self, Level, Profile};

use crate::support::repository;

fn checks() -> Vec<Check> {
    conformance::checks::all(&Corpus::load(&[]).unwrap()).unwrap()
}

#[test]
fn every_check_has_a_requirement_and_every_requirement_a_check() {
    let checks = checks();
    let cited: BTreeSet<&str> = checks
        .iter()
        .map(|check| check.requirement.as_str())
        .collect();
    let stated: BTreeSet<&str> = requirements::ALL
        .iter()
        .map(|requirement| requirement.id)
        .collect();
    assert_eq!(
        stated.len(),
        requirements::ALL.len(),
        "docs/contract.md repeats an id"
    );
    assert_eq!(
        &cited - &stated,
        BTreeSet::new(),
        "cited by a check, but not in docs/contract.md"
    );
    assert_eq!(
        &stated - &cited,
        BTreeSet::new(),
        "in docs/contract.md, but judged by no check"
    );
}

#[test]
fn no_row_of_the_contract_is_lost_to_a_typo() {
    let contract = std::fs::read_to_string(repository().join("docs/contract.md")).unwrap();
    assert_eq!(
        contract
            .lines()
            .filter(|line| line.starts_with("| `"))
            .count(),
        requirements::ALL.len()
    );
}

#[test]
fn a_must_cites_a_section_of_an_rfc_and_no_quarrel() {
    let section = regex::Regex::new(r"RFC 00\d\d (§\d|transport note)").unwrap();
    for own in requirements::ALL
        .iter()
        .filter(|own| own.level == Level::Must)
    {
        let is_on_request = own.profile == Some(Profile::Extensions) || own.source == "suite.md";
        let is_doubtful = ["against", "near", "this project"].map(|word| own.source.contains(word));
        assert!(is_on_request || section.is_match(own.source), "{own}");
        assert_eq!(is_doubtful, [false; 3], "{own}");
    }
}

#[test]
fn the_contract_names_each_profiles_foundation() {
    let contract = std::fs::read_to_string(repository().join("docs/contract.md")).unwrap();
    for profile in requirements::ALL.iter().filter_map(|own| own.profile) {
        let foundation = requirements::find(profile.foundation()).unwrap();
        assert_eq!(
            (foundation.profile, foundation.level),
            (Some(profile), Level::Must)
        );
        let (start, end) = (format!("| {profile} |"), format!("| {} |", foundation.id));
        assert!(
            contract
                .lines()
                .any(|row| row.starts_with(&start) && row.ends_with(&end))
        );
    }
}

/// Otherwise a mere warning would hide a `must` and the run would still conform.
#[test]
fn a_must_never_waits_for_a_should() {
    let checks = checks();
    let level = |check: &Check| requirements::find(&check.requirement).unwrap().level;
    let levels: HashMap<&String, Level> = checks
        .iter()
        .map(|check| (&check.id, level(check)))
        .collect();
    let musts = checks.iter().filter(|check| level(check) == Level::Must);
    let offenders: Vec<_> = musts
        .filter(|check| check.after.iter().any(|id| levels[id] == Level::Should))
        .map(|check| &check.id)
        .collect();
    assert_eq!(offenders, Vec::<&String>::new());
}

#[test]
fn ids_are_a_family_and_plain_words() {
    let words = "[a-z0-9]+(-[a-z0-9]+)*";
    let form = regex::Regex::new(&format!(r"^[a-z]+(/{words}){{1,3}}(\+{words})*$")).unwrap();
    checks()
        .iter()
        .for_each(|check| assert!(form.is_match(&check.id), "{}", check.id));
}

/// Users keep these ids in their known-failure lists and reports.
#[test]
fn no_id_is_ever_dropped() {
    let listed: BTreeSet<&str> = include_str!("../../stored/ids.txt").lines().collect();
    let mut checks = checks();
    conformance::checks::add_cases_named(&mut checks, listed.iter().copied());
    let ids = checks.iter().map(|check| check.id.as_str());
    let current: BTreeSet<&str> = ids
        .chain(requirements::ALL.iter().map(|requirement| requirement.id))
        .collect();
    assert_eq!(
        &listed - &current,
        BTreeSet::new(),
        "an id must never be renamed or removed"
    );
    assert_eq!(
        &current - &listed,
        BTreeSet::new(),
        "add these to selftest/stored/ids.txt"
    );
}

/// `ci/published` holds the lists to what the releases do.
#[test]
fn each_published_finding_is_in_a_known_failure_list() {
    let read = |path: &str| std::fs::read_to_string(repository().join(path)).unwrap();
    let page = read("docs/published.md");
    let finding = regex::Regex::new(r"\| `(\S+/\S+)` \|").unwrap();
    for section in page
        .split("\n##")
        .filter(|section| finding.is_match(section))
    {
        for release in ["1.0.0", "1.21.1"] {
            let list = read(&format!("ci/known-failures/agentd-cli-{release}.txt"));
            let is_owed = release == "1.0.0" || !section.starts_with("# In 1.0.0 only");
            for id in finding
                .captures_iter(section)
                .map(|found| found[1].to_string())
            {
                assert_eq!(
                    list.contains(&format!("\n{id} #")),
                    is_owed,
                    "{id} in {release}"
                );
            }
        }
    }
}
