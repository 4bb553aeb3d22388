//! The named parts of a crate, which is how an edit says where it goes.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Block, Expr, ImplItem, Item, Signature, TraitItem, Type};

/// The part of a definition that an edit may change.
pub enum Code<'a> {
    Function(&'a Signature, &'a mut Block),
    Value(&'a mut Expr),
    TypeOrMacro(&'a mut Item),
}

pub struct Definition<'a> {
    /// `function`, `Type::method`, `CONSTANT`, `Type` or `macro!`.
    pub name: String,
    pub code: Code<'a>,
}

impl Code<'_> {
    pub fn tokens(&self) -> TokenStream {
        match self {
            Code::Function(_, body) => body.stmts.iter().map(ToTokens::to_token_stream).collect(),
            Code::Value(value) => value.to_token_stream(),
            Code::TypeOrMacro(item) => item.to_token_stream(),
        }
    }

    pub fn set(&mut self, tokens: TokenStream) -> syn::Result<()> {
        match self {
            Code::Function(_, body) => **body = syn::parse2(quote!({ #tokens }))?,
            Code::Value(value) => **value = syn::parse2(tokens)?,
            Code::TypeOrMacro(item) => **item = syn::parse2(tokens)?,
        }
        Ok(())
    }

    /// Whether `tokens` could be given to [`Code::set`].
    pub fn check_syntax(&self, tokens: TokenStream) -> syn::Result<()> {
        match self {
            Code::Function(..) => syn::parse2::<Block>(quote!({ #tokens })).map(drop),
            Code::Value(_) => syn::parse2::<Expr>(tokens).map(drop),
            Code::TypeOrMacro(_) => syn::parse2::<Item>(tokens).map(drop),
        }
    }

    pub fn is_function(&self) -> bool {
        matches!(self, Code::Function(..))
    }

    /// Whether one build can hold several versions of it, and choose between them at run time.
    pub fn can_be_switched(&self) -> bool {
        let Code::Function(signature, _) = self else {
            return false;
        };
        // Each version of a function that returns `impl Trait` returns a type of its own.
        signature.constness.is_none() && !holds_word(signature.output.to_token_stream(), "impl")
    }
}

/// Leaves out the tests.
pub fn definitions(items: &mut [Item]) -> Vec<Definition<'_>> {
    let mut found = Vec::new();
    let mut add = |name: String, code| found.push(Definition { name, code });
    for item in items {
        match item {
            Item::Fn(item) => add(
                item.sig.ident.to_string(),
                Code::Function(&item.sig, &mut item.block),
            ),
            Item::Const(item) => add(item.ident.to_string(), Code::Value(&mut item.expr)),
            Item::Static(item) => add(item.ident.to_string(), Code::Value(&mut item.expr)),
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. }) => {
                add(ident.to_string(), Code::TypeOrMacro(item));
            }
            Item::Macro(call) if call.ident.is_none() => {
                add(
                    format!("{}!", last_name(&call.mac.path)),
                    Code::TypeOrMacro(item),
                );
            }
            Item::Impl(block) => {
                let owner = match &*block.self_ty {
                    Type::Path(owner) => last_name(&owner.path),
                    other => other.to_token_stream().to_string(),
                };
                for member in &mut block.items {
                    match member {
                        ImplItem::Fn(method) => {
                            add(
                                format!("{owner}::{}", method.sig.ident),
                                Code::Function(&method.sig, &mut method.block),
                            );
                        }
                        ImplItem::Const(constant) => {
                            add(
                                format!("{owner}::{}", constant.ident),
                                Code::Value(&mut constant.expr),
                            );
                        }
                        _ => {}
                    }
                }
            }
            Item::Trait(block) => {
                for member in &mut block.items {
                    if let TraitItem::Fn(syn::TraitItemFn {
                        sig,
                        default: Some(body),
                        ..
                    }) = member
                    {
                        add(
                            format!("{}::{}", block.ident, sig.ident),
                            Code::Function(sig, body),
                        );
                    }
                }
            }
            Item::Mod(module) if !is_for_tests(&module.attrs) => {
                let inner = module
                    .content
                    .iter_mut()
                    .flat_map(|(_, items)| definitions(items));
                inner.for_each(|definition| add(definition.name, definition.code));
            }
            _ => {}
        }
    }
    found
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|condition| holds_word(condition.to_token_stream(), "test"))
}

fn last_name(path: &syn::Path) -> String {
    path.segments
        .last()
        .map(|last| last.ident.to_string())
        .unwrap_or_default()
}

fn holds_word(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => holds_word(group.stream(), word),
        TokenTree::Ident(name) => name == word,
        _ => false,
    })
}
