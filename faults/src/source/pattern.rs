//! Finds and replaces a run of tokens.
//!
//! `$name` stands for the rest of its bracket, and module names before `::` are not compared.

use std::collections::HashMap;

use proc_macro2::TokenTree;

use super::canonical::{is_punct, regroup};

pub type Captures = HashMap<String, Vec<TokenTree>>;

/// `code` with every match replaced, and the number of matches.
pub fn replace_all(
    code: &[TokenTree],
    find: &[TokenTree],
    replace: &[TokenTree],
) -> (Vec<TokenTree>, usize) {
    let (mut result, mut count) = (Vec::new(), 0);
    let mut rest = code;
    while let [first, tail @ ..] = rest {
        let mut captures = Captures::new();
        if let Some(after) =
            strip_match(rest, find, &mut captures).filter(|after| after.len() < rest.len())
        {
            result.extend(fill_in(replace, &captures));
            count += 1;
            // Leave no second comma where a list's item was deleted or replaced.
            let was_an_item = result.last().is_none_or(|last| is_punct(last, ','));
            rest = match after {
                [comma, others @ ..] if was_an_item && is_punct(comma, ',') => others,
                _ => after,
            };
            continue;
        }
        if let TokenTree::Group(group) = first {
            let (inner, inner_count) = replace_all(&contents(group), find, replace);
            result.push(regroup(group, inner));
            count += inner_count;
        } else {
            result.push(first.clone());
        }
        rest = tail;
    }
    (result, count)
}

/// `template` with its wildcards replaced by what they matched.
pub fn fill_in(template: &[TokenTree], captures: &Captures) -> Vec<TokenTree> {
    let mut result = Vec::new();
    let mut rest = template;
    while let [first, tail @ ..] = rest {
        if let Some(captured) = wildcard(rest).and_then(|name| captures.get(&name)) {
            result.extend(captured.iter().cloned());
            rest = &rest[2..];
            continue;
        }
        result.push(match first {
            TokenTree::Group(group) => regroup(group, fill_in(&contents(group), captures)),
            token => token.clone(),
        });
        rest = tail;
    }
    result
}

/// `c(d)` for `a::b::c(d)`.
pub fn without_modules(mut tokens: &[TokenTree]) -> &[TokenTree] {
    while let [
        TokenTree::Ident(name),
        colon,
        second_colon,
        TokenTree::Ident(_),
        ..,
    ] = tokens
        && name.to_string().starts_with(char::is_lowercase)
        && is_punct(colon, ':')
        && is_punct(second_colon, ':')
    {
        tokens = &tokens[3..];
    }
    tokens
}

pub fn contents(group: &proc_macro2::Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

/// What is left of `code` if it begins with `pattern`.
fn strip_match<'c>(
    mut code: &'c [TokenTree],
    mut pattern: &[TokenTree],
    captures: &mut Captures,
) -> Option<&'c [TokenTree]> {
    while !pattern.is_empty() {
        if let Some(name) = wildcard(pattern).filter(|_| pattern.len() == 2) {
            captures.insert(name, code.to_vec());
            return Some(&[]);
        }
        let (wanted, seen);
        (wanted, pattern) = without_modules(pattern).split_first()?;
        (seen, code) = without_modules(code).split_first()?;
        let is_same = match (wanted, seen) {
            (TokenTree::Group(wanted), TokenTree::Group(seen)) => {
                wanted.delimiter() == seen.delimiter()
                    && strip_match(&contents(seen), &contents(wanted), captures)?.is_empty()
            }
            (TokenTree::Group(_), _) | (_, TokenTree::Group(_)) => false,
            _ => wanted.to_string() == seen.to_string(),
        };
        if !is_same {
            return None;
        }
    }
    Some(code)
}

fn wildcard(tokens: &[TokenTree]) -> Option<String> {
    match tokens {
        [dollar, TokenTree::Ident(name), ..] if is_punct(dollar, '$') => Some(name.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proc_macro2::TokenStream;

    use super::super::canonical::{canonical, without_last_comma};
    use super::*;

    fn replaced(code: &str, find: &str, replace: &str) -> (String, usize) {
        let tokens = |text: &str| canonical(text.parse().unwrap());
        let (result, count) = replace_all(
            &tokens(code),
            &without_last_comma(tokens(find)),
            &tokens(replace),
        );
        (
            TokenStream::from_iter(result).to_string().replace(' ', ""),
            count,
        )
    }

    #[test]
    fn whole_tokens_match_at_any_depth() {
        assert_eq!(
            replaced("f(a, [a], aa, \"a\")", "a", "b"),
            ("f(b,[b],aa,\"a\")".into(), 2)
        );
        assert_eq!(replaced("f(a, b)", "f(a)", "g()").1, 0);
    }

    #[test]
    fn a_wildcard_is_the_rest_of_its_bracket() {
        assert_eq!(
            replaced("f(a, b, c).d", "f(a, $rest)", "g($rest)"),
            ("g(b,c).d".into(), 1)
        );
    }

    #[test]
    fn it_does_not_matter_which_module_a_name_is_in() {
        assert_eq!(
            replaced("crate::new::f()", "old::f()", "g()"),
            ("g()".into(), 1)
        );
        assert_eq!(replaced("New::f()", "Old::f()", "g()").1, 0);
    }

    #[test]
    fn any_item_of_a_list_can_be_deleted() {
        for (item, left) in [("a,", "[b,c]"), ("b,", "[a,c]"), ("c,", "[a,b,]")] {
            assert_eq!(replaced("[a, b, c,]", item, ""), (left.into(), 1));
        }
    }
}
