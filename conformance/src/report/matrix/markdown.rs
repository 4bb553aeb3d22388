//! The matrix in Markdown. It has no hash, time or path of a target, so that the same results give
//! the same text on any machine, and a page made of it can be kept under version control.

use itertools::Itertools;

use super::Matrix;
use crate::report::listing::{Area, ListedRequirement, SideBySide};
use crate::report::markdown_text::{code, escaped, folded, table};
use crate::report::plural::counted;
use crate::report::shares::{Share, Shares};

impl Matrix<'_> {
    pub fn markdown(&self) -> String {
        let caveat = |text: &String| format!("> **Note:** {}\n\n", escaped(text));
        format!(
            "## Conformance matrix\n\n{}{}\n### Profiles\n\n{}\n### Families\n\n{}{}",
            self.caveats.iter().map(caveat).join(""),
            self.verdicts(),
            self.profiles(),
            self.families(),
            self.requirements(),
        )
    }

    fn verdicts(&self) -> String {
        let rows = self.columns.iter().map(|own| {
            let cells = [own.label, &own.report.closing_line(), &own.conditions];
            cells.map(escaped).into()
        });
        table(&["Column", "Verdict", "Run with"].map(String::from), rows)
    }

    fn profiles(&self) -> String {
        let row = |area: &Area| {
            let mut cells = self.cells(&area.results);
            for (cell, verdict) in cells.iter_mut().zip(&area.verdicts) {
                let words = verdict.as_ref().map_or("no verdict", |own| &own.words);
                *cell = format!("{words}: {cell}");
            }
            [vec![area.name.clone()], cells].concat()
        };
        table(&self.head(&["Profile"]), self.listing.areas.iter().map(row))
    }

    fn families(&self) -> String {
        let families = self.listing.families.iter();
        let rows = families.map(|(name, results)| [vec![code(name)], self.cells(results)].concat());
        table(&self.head(&["Family"]), rows)
    }

    fn requirements(&self) -> String {
        let areas = self.listing.areas.iter();
        let all = areas.flat_map(|area| area.requirements.iter().map(move |own| (area, own)));
        let (differing, alike): (Vec<_>, Vec<_>) =
            all.partition(|(_, own)| own.results.differing > 0);
        if self.columns.len() == 1 {
            return format!("\n### Requirements\n\n{}", with_one_result(&alike));
        }
        let rows = (differing.iter())
            .map(|(area, own)| [describe(area, own), self.cells(&own.results)].concat());
        let mut text = "\n### Requirements that differ\n\n".to_string();
        text += &match differing.is_empty() {
            true => "None: each check has the same status in every column.\n".into(),
            false => table(&self.head(&["Requirement", "Level", "Profile"]), rows),
        };
        if !alike.is_empty() {
            let count = counted(alike.len(), "requirement has", "requirements have");
            let summary = format!("{count} the same results in every column");
            text += &folded(&summary, &with_one_result(&alike));
        }
        text
    }

    fn head(&self, first: &[&str]) -> Vec<String> {
        let labels = self.columns.iter().map(|own| own.label);
        let last = (self.columns.len() > 1).then_some("Checks that differ");
        let all = first.iter().copied().chain(labels).chain(last);
        all.map(escaped).collect()
    }

    fn cells(&self, results: &SideBySide) -> Vec<String> {
        let differing = (self.columns.len() > 1).then(|| match results.differing {
            0 => String::new(),
            count => count.to_string(),
        });
        results.cells.iter().map(cell).chain(differing).collect()
    }
}

/// A table, but for the requirements of which there is little to say.
fn with_one_result(requirements: &[(&Area, &ListedRequirement)]) -> String {
    let is_all = |own: &ListedRequirement, word: &str| {
        (own.results.cells[0].parts.iter()).all(|part| part.word == word)
    };
    let rows = (requirements.iter())
        .filter(|(_, own)| !is_all(own, "pass") && !is_all(own, "skip"))
        .map(|(area, own)| [describe(area, own), vec![cell(&own.results.cells[0])]].concat());
    let head = ["Requirement", "Level", "Profile", "Checks"].map(String::from);
    let list = |opening: &str, word: &str| {
        let own = requirements.iter().filter(|(_, own)| is_all(own, word));
        let ids = own.map(|(_, own)| code(own.id)).join(", ");
        (!ids.is_empty()).then(|| format!("{opening}: {ids}.\n"))
    };
    let parts = [
        Some(table(&head, rows)).filter(|own| !own.is_empty()),
        list("Every check passed", "pass"),
        list("Every check was skipped", "skip"),
    ];
    parts.into_iter().flatten().join("\n")
}

fn describe(area: &Area, requirement: &ListedRequirement) -> Vec<String> {
    let level = requirement.level.to_string();
    vec![code(requirement.id), level, area.name.clone()]
}

fn cell(shares: &Shares) -> String {
    let part = |Share { count, word, .. }: &Share| format!("{count} {word}");
    let stressed = |own: &Share| match own.is_defect {
        true => format!("**{}**", part(own)),
        false => part(own),
    };
    match shares.total {
        0 => "no checks".into(),
        _ => shares.parts.iter().map(stressed).join(", "),
    }
}
