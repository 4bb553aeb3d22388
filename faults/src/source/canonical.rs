//! One spelling for code that rustfmt may print in several ways.
//!
//! Tokens already leave out spaces and comments. What remains is the punctuation that rustfmt adds
//! when it breaks a line, and strings that are split over lines. A macro whose call is patched must
//! therefore take its lists without a last comma.

use proc_macro2::{Delimiter, Group, Literal, Punct, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::{Block, Expr, Lit, Stmt};

pub fn canonical(code: TokenStream) -> Vec<TokenTree> {
    let mut tokens = Vec::new();
    let mut input = code.into_iter().peekable();
    while let Some(token) = input.next() {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let is_arm = ends_with(&tokens, "=>");
                if is_arm {
                    input.next_if(|next| is_punct(next, ','));
                }
                let mut inner = without_last_comma(canonical(group.stream()));
                let block = Block::parse_within
                    .parse2(inner.iter().cloned().collect())
                    .unwrap_or_default();
                let ends_with_a_jump = block.last().is_some_and(is_jump);
                if ends_with_a_jump {
                    inner.pop_if(|last| is_punct(last, ';'));
                }
                let is_one_expression = block.len() == 1
                    && (ends_with_a_jump || matches!(block[0], Stmt::Expr(_, None)));
                if is_one_expression && (is_arm || ends_with(&tokens, "|")) {
                    tokens.extend(inner);
                    tokens.extend(is_arm.then(|| punct(',')));
                } else {
                    inner.extend(ends_with_a_jump.then(|| punct(';')));
                    tokens.push(regroup(&group, inner));
                }
            }
            TokenTree::Group(group) => {
                let mut inner = without_last_comma(canonical(group.stream()));
                inner.extend(is_tuple_of_one(&tokens, &group).then(|| punct(',')));
                tokens.push(regroup(&group, inner));
            }
            TokenTree::Literal(literal) => tokens.push(joined(literal).into()),
            token if is_punct(&token, '>') => {
                tokens = without_last_comma(tokens);
                tokens.push(token);
            }
            token => tokens.push(token),
        }
    }
    tokens
}

pub fn without_last_comma(mut tokens: Vec<TokenTree>) -> Vec<TokenTree> {
    tokens.pop_if(|last| is_punct(last, ','));
    tokens
}

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

pub fn regroup(group: &Group, inner: Vec<TokenTree>) -> TokenTree {
    Group::new(group.delimiter(), inner.into_iter().collect()).into()
}

fn punct(character: char) -> TokenTree {
    Punct::new(character, Spacing::Alone).into()
}

fn ends_with(tokens: &[TokenTree], punctuation: &str) -> bool {
    let mut from_the_end = tokens.iter().rev();
    punctuation.chars().rev().all(|wanted| {
        from_the_end
            .next()
            .is_some_and(|token| is_punct(token, wanted))
    })
}

/// After one of these, a block's last `;` changes nothing.
fn is_jump(statement: &Stmt) -> bool {
    matches!(
        statement,
        Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _)
    )
}

/// The comma of `(a,)` has a meaning, which that of `call(a,)` lacks.
fn is_tuple_of_one(before: &[TokenTree], group: &Group) -> bool {
    let is_call = match before.last() {
        Some(TokenTree::Ident(name)) => syn::parse2::<syn::Ident>(name.to_token_stream()).is_ok(),
        Some(TokenTree::Punct(_)) => {
            ends_with(before, "!") || ends_with(before, ">") && !ends_with(before, "=>")
        }
        Some(_) => true,
        None => false,
    };
    let tuple = || syn::parse2::<syn::ExprTuple>(group.to_token_stream());
    !is_call && tuple().is_ok_and(|tuple| tuple.elems.len() == 1)
}

fn joined(literal: Literal) -> Literal {
    match Lit::new(literal.clone()) {
        Lit::Str(string) => Literal::string(&string.value()),
        _ => literal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling(code: &str) -> String {
        let tokens: TokenStream = canonical(code.parse().unwrap()).into_iter().collect();
        tokens.to_string().replace(' ', "")
    }

    #[test]
    fn what_rustfmt_adds_to_break_a_line_is_dropped() {
        for (broken, whole) in [
            ("f(a, [b,], C { d, },)", "f(a, [b], C { d })"),
            ("Map::<A, B,>::new()", "Map::<A, B>::new()"),
            ("map(|a| { a + 1 })", "map(|a| a + 1)"),
            (
                "match a { 0 => { b } 1 => { return c; } }",
                "match a { 0 => b, 1 => return c }",
            ),
            (
                "let Some(a) = b else { continue; };",
                "let Some(a) = b else { continue };",
            ),
            ("\"one \\\n     two\" // A comment.", "\"one two\""),
        ] {
            assert_eq!(spelling(broken), spelling(whole));
        }
    }

    #[test]
    fn punctuation_with_a_meaning_stays() {
        for code in [
            "f((a,))",
            "return(a,)",
            "|a|{b(a);}",
            "0=>{a();b}",
            "{a();}",
        ] {
            assert_eq!(spelling(code), code);
        }
    }
}
