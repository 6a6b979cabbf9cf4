//! Enums that users choose by name.

/// Declares a public enum with `ALL`, `name`, `Display` and a case-blind `FromStr`.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        $type:ident, $what:literal { $($(#[$variant_meta:meta])* $variant:ident = $name:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $type {
            #[doc = concat!("Every ", $what, ".")]
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that `parse` and the command line accept.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::model::Error;

            fn from_str(text: &str) -> $crate::model::Result<Self> {
                let found = Self::ALL.iter().find(|each| each.name().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| {
                    let names = [$($name),*].join(", ");
                    $crate::model::Error::invalid(format!("{text:?} is not a {}; choose from {names}", $what))
                })
            }
        }
    };
}
pub(crate) use named_enum;
