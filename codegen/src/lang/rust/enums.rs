//! Enums of strings.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::identifier;
use super::{Emitter, ident};
use crate::model::Enum;

impl Emitter<'_> {
    pub(super) fn enum_impls(&self, name: &Ident, strings: &Enum) -> Vec<TokenStream> {
        let variants: Vec<_> =
            strings.values.iter().map(|value| ident(identifier(&value.name))).collect();
        let texts: Vec<_> = strings.values.iter().map(|value| &value.value).collect();
        let result = self.std("Result");
        let (as_str, parse_error, parse) = match strings.other.as_deref().map(ident) {
            None => (
                quote!(pub const fn as_str(&self) -> &'static str { match self { #(Self::#variants => #texts,)* } }),
                quote!(serde::de::value::Error),
                quote!(match text { #(#texts => Ok(Self::#variants),)* _ => Err(codec::unknown(text, &[#(#texts),*])) }),
            ),
            Some(other) => (
                quote!(pub fn as_str(&self) -> &str { match self { #(Self::#variants => #texts,)* Self::#other(text) => text } }),
                quote!(std::convert::Infallible),
                quote!(Ok(match text { #(#texts => Self::#variants,)* _ => Self::#other(text.to_owned()) })),
            ),
        };
        vec![
            quote!(impl #name { #[doc = " The value as JSON spells it."] #as_str }),
            quote! {
                impl std::fmt::Display for #name {
                    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { f.pad(self.as_str()) }
                }
            },
            quote! {
                impl std::str::FromStr for #name {
                    type Err = #parse_error;
                    fn from_str(text: &str) -> #result<Self, #parse_error> { #parse }
                }
            },
            self.serialize_impl(name, &quote!(serializer.serialize_str(self.as_str()))),
            self.deserialize_impl(
                name,
                &quote!(codec::text(deserializer)?.parse().map_err(serde::de::Error::custom)),
            ),
        ]
    }
}
