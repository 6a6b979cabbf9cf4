//! Enums that users choose by name.

/// Declares a public enum with `ALL`, `name`, `Display` and a case-blind `FromStr`, which also takes
/// the aliases that follow a name.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        $type:ident, $what:literal { $($(#[$variant_meta:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)* }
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
                match &*text.to_ascii_lowercase() {
                    $($name $(| $alias)* => Ok(Self::$variant),)*
                    _ => {
                        let names = [$($name),*].join(", ");
                        let message = format!("{text:?} is not a {}; choose from {names}", $what);
                        Err($crate::model::Error::invalid(message))
                    }
                }
            }
        }
    };
}
pub(crate) use named_enum;
