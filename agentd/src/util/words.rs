//! Enums whose values are spelled as fixed words.

/// An enum whose values are spelled as fixed words.
pub trait Word: Copy + 'static {
    const VALUES: &[Self];
    const WORDS: &[&str];
}

/// Declares a [`Word`] enum, which displays and serializes as its spelling.
macro_rules! words {
    (
        $(#[$doc:meta])*
        pub enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal),+ $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant,)+ }

        impl $name {
            pub fn as_str(self) -> &'static str {
                <Self as $crate::util::words::Word>::WORDS[self as usize]
            }
        }

        impl $crate::util::words::Word for $name {
            const VALUES: &[Self] = &[$(Self::$variant,)+];
            const WORDS: &[&str] = &[$($word,)+];
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}
pub(crate) use words;
