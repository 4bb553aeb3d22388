//! The checks of one report or several, by area and by requirement. No check is left out, even if
//! this suite does not know its requirement.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::json::Report;
use super::profiles::{Conformity, ProfileVerdict};
use super::row::{Row, Status};
use super::shares::{Shares, word_for};
use crate::requirements::{self, Level, Profile, Requirement};

#[derive(Serialize)]
pub struct Listing<'r> {
    pub areas: Vec<Area<'r>>,
    /// By name.
    pub families: BTreeMap<&'r str, SideBySide>,
    pub whole: SideBySide,
}

/// A profile, or the requirements that are in none.
#[derive(Serialize)]
pub struct Area<'r> {
    pub name: String,
    is_own: bool,
    /// One for each report, which is `None` if that gives none. Empty for the requirements that are
    /// in no profile, since nothing ever does.
    pub verdicts: Vec<Option<AreaVerdict>>,
    pub results: SideBySide,
    pub requirements: Vec<ListedRequirement<'r>>,
}

#[derive(Serialize)]
pub struct AreaVerdict {
    pub words: String,
    /// The status whose colour it takes.
    colour: Status,
    why: String,
    particulars: Option<String>,
}

#[derive(Serialize)]
pub struct ListedRequirement<'r> {
    pub id: &'r str,
    pub level: Level,
    /// `None` if neither this suite nor a report has its text.
    stated: Option<&'static Requirement>,
    pub results: SideBySide,
    pub checks: Vec<ListedCheck<'r>>,
}

#[derive(Serialize)]
pub struct ListedCheck<'r> {
    id: &'r str,
    family: &'r str,
    /// One for each report.
    rows: Vec<Option<&'r Row>>,
    words: Vec<String>,
    differs: bool,
    /// Its row in the first report that has one, which decides where it is listed.
    #[serde(skip)]
    pub first: &'r Row,
}

/// What became of some checks in each report.
#[derive(Serialize)]
pub struct SideBySide {
    pub cells: Vec<Shares>,
    /// How many have not the same status in all. Equal counts can hide these.
    pub differing: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum AreaKind {
    Of(Profile),
    Other,
    Own,
}

pub fn family_of(id: &str) -> &str {
    id.split('/').next().unwrap_or_default()
}

impl<'r> Listing<'r> {
    pub fn of(reports: &[&'r Report]) -> Self {
        let checks = ListedCheck::all(reports);
        let side_by_side = |checks: Vec<&ListedCheck>| SideBySide::of(&checks, reports.len());
        let families = checks.iter().into_group_map_by(|check| check.family);
        let families = (families.into_iter()).map(|(name, checks)| (name, side_by_side(checks)));
        let (families, whole) = (families.collect(), side_by_side(checks.iter().collect()));

        let mut requirements = ListedRequirement::all(reports, checks);
        let kinds = (Profile::iter().map(AreaKind::Of)).chain([AreaKind::Other, AreaKind::Own]);
        let area = |kind| {
            let own = Vec::from_iter(requirements.extract_if(.., |own| own.kind() == kind));
            let is_shown = matches!(kind, AreaKind::Of(_)) || !own.is_empty();
            is_shown.then(|| Area::new(kind, reports, own))
        };
        Listing {
            areas: kinds.filter_map(area).collect(),
            families,
            whole,
        }
    }
}

impl<'r> Area<'r> {
    fn new(kind: AreaKind, reports: &[&Report], requirements: Vec<ListedRequirement<'r>>) -> Self {
        let checks = Vec::from_iter(requirements.iter().flat_map(|own| &own.checks));
        let verdict = |report: &&Report| match kind {
            AreaKind::Of(profile) => Some(AreaVerdict::of_profile(report, profile)),
            AreaKind::Other => None,
            AreaKind::Own => Some(AreaVerdict::of_own_requirements(report)),
        };
        Area {
            name: match kind {
                AreaKind::Of(profile) => profile.to_string(),
                AreaKind::Other => "in no profile".into(),
                AreaKind::Own => "your own".into(),
            },
            is_own: kind == AreaKind::Own,
            verdicts: reports.iter().filter_map(verdict).collect(),
            results: SideBySide::of(&checks, reports.len()),
            requirements,
        }
    }
}

impl AreaVerdict {
    fn of_profile(report: &Report, profile: Profile) -> Option<Self> {
        let own = report.profiles.iter().find(|own| own.name == profile)?;
        Some(AreaVerdict {
            words: own.verdict.to_string(),
            colour: match own.verdict {
                Conformity::Conforms => Status::Pass,
                Conformity::DoesNotConform => Status::Fail,
                Conformity::NotJudged => Status::Skip,
            },
            why: own.why.clone(),
            particulars: Some(own.particulars()),
        })
    }

    /// A report's own `met` says only that none failed, which holds of skipped checks too.
    fn of_own_requirements(report: &Report) -> Option<Self> {
        let rows = report.checks.iter().filter(|row| report.is_own(row));
        let (words, colour) = match rows.map(|row| row.status).min()? {
            Status::Fail => ("not met", Status::Fail),
            Status::Warn => ("warnings", Status::Warn),
            Status::Known => ("known failures", Status::Known),
            Status::Pass if report.partial.is_some() => ("none failed", Status::Skip),
            Status::Pass => ("met", Status::Pass),
            _ => ("not judged", Status::Skip),
        };
        Some(AreaVerdict {
            words: words.into(),
            colour,
            why: String::new(),
            particulars: None,
        })
    }
}

impl<'r> ListedRequirement<'r> {
    /// In the contract's order, and then by id.
    fn all(reports: &[&Report], checks: Vec<ListedCheck<'r>>) -> Vec<Self> {
        let declared = reports.iter().flat_map(|report| &report.own_requirements);
        let declared = Vec::from_iter(declared.flat_map(|own| &own.requirements).map(|own| own.0));
        let listed = |(id, checks): (&'r str, Vec<ListedCheck<'r>>)| ListedRequirement {
            id,
            level: checks[0].first.level,
            stated: (declared.iter().copied().find(|own| own.id == id))
                .or_else(|| requirements::find(id)),
            results: SideBySide::of(&Vec::from_iter(&checks), reports.len()),
            checks,
        };
        let place = |id| requirements::ALL.iter().position(|own| own.id == id);
        let groups = (checks.into_iter()).into_group_map_by(|own| own.first.requirement.as_str());
        let all = groups.into_iter().map(listed);
        (all.sorted_by_cached_key(|own| (place(own.id), own.id))).collect()
    }

    fn kind(&self) -> AreaKind {
        match self.stated.is_some_and(Requirement::is_own) {
            true => AreaKind::Own,
            false => ProfileVerdict::profile_of(self.id).map_or(AreaKind::Other, AreaKind::Of),
        }
    }
}

impl<'r> ListedCheck<'r> {
    fn all(reports: &[&'r Report]) -> Vec<Self> {
        // Of two rows with one id, the worse is entered last, and so stays.
        let by_id = |report: &&'r Report| -> HashMap<&str, &Row> {
            let rows = report.checks.iter().sorted_by_key(|row| row.status).rev();
            rows.map(|row| (row.id.as_str(), row)).collect()
        };
        let indexes = Vec::from_iter(reports.iter().map(by_id));
        let listed = |first: &'r Row| {
            let row_in = |index: &HashMap<&str, &'r Row>| index.get(first.id.as_str()).copied();
            let rows = Vec::from_iter(indexes.iter().map(row_in));
            let words = Vec::from_iter(rows.iter().map(|row| word_for(row.map(|own| own.status))));
            ListedCheck {
                id: &first.id,
                family: family_of(&first.id),
                differs: !words.iter().all_equal(),
                rows,
                words,
                first,
            }
        };
        let rows = reports.iter().flat_map(|report| &report.checks);
        rows.unique_by(|row| &row.id).map(listed).collect()
    }
}

impl SideBySide {
    fn of(checks: &[&ListedCheck], reports: usize) -> Self {
        let cell = |index: usize| {
            let rows = checks.iter().map(|check| check.rows[index]);
            Shares::of(rows.map(|row| row.map(|own| own.status)))
        };
        SideBySide {
            cells: (0..reports).map(cell).collect(),
            differing: checks.iter().filter(|check| check.differs).count(),
        }
    }
}
