//! Enums of strings.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{Emitter, docs, ident};
use crate::model::Enum;

impl Emitter<'_> {
    pub(super) fn enum_items(&self, name: &Ident, strings: &Enum) -> Vec<TokenStream> {
        let docs = strings.values.iter().map(|value| docs::attributes(&value.docs));
        let variants: Vec<_> = strings.values.iter().map(|value| ident(&value.rust_name)).collect();
        let texts: Vec<_> = strings.values.iter().map(|value| &value.value).collect();
        let (string, result) = (self.std("String"), self.std("Result"));
        let (declaration, as_str, parse_error, parse) = match strings.other.as_deref().map(ident) {
            None => (
                quote! {
                    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
                    pub enum #name { #(#docs #variants,)* }
                },
                quote!(pub const fn as_str(&self) -> &'static str { match self { #(Self::#variants => #texts,)* } }),
                quote!(serde::de::value::Error),
                quote!(match text { #(#texts => Ok(Self::#variants),)* _ => Err(codec::unknown(text, &[#(#texts),*])) }),
            ),
            Some(other) => (
                quote! {
                    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
                    #[non_exhaustive]
                    pub enum #name {
                        #(#docs #variants,)*
                        #[doc = " A value that the schema does not list."]
                        #other(#string),
                    }
                },
                quote!(pub fn as_str(&self) -> &str { match self { #(Self::#variants => #texts,)* Self::#other(text) => text } }),
                quote!(std::convert::Infallible),
                quote!(Ok(match text { #(#texts => Self::#variants,)* _ => Self::#other(text.to_owned()) })),
            ),
        };
        vec![
            declaration,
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
