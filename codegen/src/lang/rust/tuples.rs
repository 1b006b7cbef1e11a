//! Tuple structs: arrays whose positions have their own types, and newtypes.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::{Declaration, Emitter};
use crate::model::{Tuple, Ty};

impl Emitter<'_> {
    pub(super) fn tuple_impls(&self, name: &Ident, tuple: &Tuple) -> Vec<TokenStream> {
        let (mut reads, mut writes, mut present) = (Vec::new(), Vec::new(), Vec::new());
        let (least, length) = (
            Literal::usize_unsuffixed(tuple.required),
            Literal::usize_unsuffixed(tuple.items.len()),
        );
        for (position, ty) in tuple.items.iter().enumerate() {
            let (index, seed) = (Literal::usize_unsuffixed(position), self.seed(ty));
            let read = quote!(codec::item(&mut items, #index, #seed)?);
            if position < tuple.required {
                reads.push(quote!(codec::required_item(#read, #least)?));
                writes.push(quote!(items.serialize_element(&self.#index)?;));
            } else {
                reads.push(read);
                writes.push(
                    quote!(if let Some(item) = &self.#index { items.serialize_element(item)?; }),
                );
                present.push(quote!(self.#index.is_some()));
            }
        }
        let read = if let Some(ty) = &tuple.rest {
            let seed = self.seed(ty);
            writes.push(quote!(for item in &self.#length { items.serialize_element(item)?; }));
            present.push(quote!(!self.#length.is_empty()));
            quote!(Ok(Self(#(#reads,)* codec::items_from(&mut items, #length, #seed)?)))
        } else {
            quote! {
                let tuple = Self(#(#reads),*);
                codec::no_more_items(&mut items, #length)?;
                Ok(tuple)
            }
        };
        let no_holes = (present.len() > 1).then(|| quote!(codec::no_holes(&[#(#present),*])?;));
        let mutable = (!writes.is_empty()).then(|| quote!(mut));
        let serialize = quote! {
            use serde::ser::SerializeSeq as _;
            #no_holes
            let #mutable items = serializer.serialize_seq(None)?;
            #(#writes)*
            items.end()
        };
        let result = self.std("Result");
        vec![
            self.serialize_impl(name, &serialize),
            self.deserialize_impl(name, &quote!(codec::read_tuple(deserializer))),
            quote! {
                impl codec::Tuple for #name {
                    fn read<'de, A: serde::de::SeqAccess<'de>>(mut items: A) -> #result<Self, A::Error> { #read }
                }
            },
        ]
    }

    pub(super) fn newtype_impls(
        &self,
        name: &Ident,
        ty: &Ty,
        declaration: &Declaration<'_>,
    ) -> Vec<TokenStream> {
        let (inner, seed, from) = (&declaration.types[""], self.seed(ty), self.std("From"));
        let mut impls = vec![
            quote!(impl #from<#inner> for #name { fn from(value: #inner) -> Self { Self(value) } }),
        ];
        if *self.model.resolve(ty) == Ty::String {
            impls.push(quote!(impl #from<&str> for #name { fn from(value: &str) -> Self { Self(value.to_owned()) } }));
        }
        impls.push(self.serialize_impl(name, &quote!(self.0.serialize(serializer))));
        impls.push(
            self.deserialize_impl(name, &quote!(codec::decode(deserializer, #seed).map(Self))),
        );
        impls
    }
}
