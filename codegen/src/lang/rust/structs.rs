//! Structs: a constructor and setters, and a decoder that streams.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::types::{constant, constant_ref};
use super::{Declaration, Emitter, ident};
use crate::model::{Field, Rest, Struct, Ty};

/// Clippy's limit for the parameters of a function.
const FEW_PARAMETERS: usize = 7;

impl Emitter<'_> {
    pub(super) fn struct_impls(
        &self,
        name: &Ident,
        object: &Struct,
        declaration: &Declaration<'_>,
    ) -> Vec<TokenStream> {
        let keys = object.fields.iter().map(|field| &field.key);
        let label = name.to_string();
        let deserialize = match object.rest {
            Rest::Ignore => {
                quote!(codec::read_struct(deserializer, #label, &[#(#keys),*]))
            }
            _ => quote!(codec::read_object(deserializer)),
        };
        let (read, write) = (self.read(object, declaration), self.write(object, declaration));
        vec![
            self.builders(name, object, declaration),
            self.serialize_impl(name, &quote!(codec::write_object(serializer, self))),
            self.deserialize_impl(name, &deserialize),
            quote!(impl codec::Object for #name { #read #write }),
        ]
    }

    fn builders(
        &self,
        name: &Ident,
        object: &Struct,
        declaration: &Declaration<'_>,
    ) -> TokenStream {
        let required = declaration.surface.constructor.iter();
        let parameters = required.map(|field| {
            self.parameter(&ident(declaration.surface.field_name(field)), field, declaration).0
        });
        let values = object.stored().map(|field| {
            let name = ident(declaration.surface.field_name(field));
            match self.parameter(&name, field, declaration).1 {
                _ if !field.required => quote!(#name: None,),
                Some(into) => quote!(#name: #name #into,),
                None => quote!(#name,),
            }
        });
        let default = self.std("Default");
        let additional = kept(object).map(|_| quote!(additional: #default::default()));
        let (summary, body) = if object.constructor.is_empty() {
            (" Creates one with no field set.", quote!(Self::default()))
        } else {
            (" Creates one from the required fields.", quote!(Self { #(#values)* #additional }))
        };
        let many = (object.constructor.len() > FEW_PARAMETERS)
            .then(|| quote!(#[allow(clippy::too_many_arguments)]));
        let setters = object
            .stored()
            .filter(|field| !field.required)
            .map(|field| self.setter(field, declaration));
        quote! {
            impl #name {
                #[doc = #summary]
                #many
                pub fn new(#(#parameters),*) -> Self { #body }
                #(#setters)*
            }
        }
    }

    fn setter(&self, field: &Field, declaration: &Declaration<'_>) -> TokenStream {
        let name = ident(declaration.surface.field_name(field));
        let method =
            format_ident!("with_{}", declaration.surface.field_name(field).trim_end_matches('_'));
        let summary = format!(" Sets [`{name}`](Self::{name}).");
        let deprecated = field.docs.deprecated.then(|| quote!(#[deprecated]));
        let (parameter, into) = self.parameter(&ident("value"), field, declaration);
        quote! {
            #[doc = #summary]
            #deprecated
            #[must_use]
            pub fn #method(mut self, #parameter) -> Self {
                self.#name = Some(value #into);
                self
            }
        }
    }

    /// A parameter that takes anything convertible, and the call that converts it.
    fn parameter(
        &self,
        name: &Ident,
        field: &Field,
        declaration: &Declaration<'_>,
    ) -> (TokenStream, Option<TokenStream>) {
        let (ty, into) =
            (&declaration.types[declaration.surface.field_name(field)], self.std("Into"));
        // A bare `5` would be an `i32`, which is not `Into<u64>`; and nothing converts to `()`.
        if matches!(self.model.resolve(&field.ty), Ty::Unsigned | Ty::Null) {
            return (quote!(#name: #ty), None);
        }
        (quote!(#name: impl #into<#ty>), Some(quote!(.into())))
    }

    fn next_value(&self, ty: &Ty) -> TokenStream {
        match self.special_seed(ty) {
            Some(seed) => quote!(codec::field_with(&mut map, &key, #seed)?),
            None => quote!(codec::field(&mut map, &key)?),
        }
    }

    fn read(&self, object: &Struct, declaration: &Declaration<'_>) -> TokenStream {
        let (mut locals, mut arms, mut constants, mut values) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for field in &object.fields {
            let (key, name) = (&field.key, ident(declaration.surface.field_name(field)));
            let is_taken = ["map", "key"].contains(&declaration.surface.field_name(field));
            let local = if is_taken { format_ident!("{name}_") } else { name.clone() };
            let value = match &field.ty {
                Ty::Const(value) => {
                    let value = constant(value);
                    quote!(Some(codec::constant(&mut map, &key, #value)?))
                }
                ty if !field.required && self.model.null_is_absent => {
                    self.next_value(&Ty::Nullable(Box::new(ty.clone())))
                }
                ty => {
                    let value = self.next_value(ty);
                    quote!(Some(#value))
                }
            };
            arms.push(quote!(#key => #local = #value,));
            match field.ty {
                Ty::Const(_) => {
                    constants.push(quote!(codec::required::<(), A::Error>(#local, #key)?;))
                }
                _ if field.required => values.push(quote!(#name: codec::required(#local, #key)?)),
                _ if is_taken => values.push(quote!(#name: #local)),
                _ => values.push(quote!(#name)),
            }
            locals.push(quote!(let mut #local = None;));
        }
        let other = match &object.rest {
            Rest::Ignore => quote!(codec::skip(&mut map)?),
            Rest::Refuse => quote!(codec::refuse(&key)?),
            Rest::Keep(ty) => {
                let map = if *ty == Ty::Any {
                    quote!(serde_json::Map)
                } else {
                    quote!(std::collections::BTreeMap)
                };
                locals.push(quote!(let mut additional = #map::new();));
                values.push(quote!(additional));
                let value = self.next_value(ty);
                quote!({ additional.insert(key.to_string(), #value); })
            }
        };
        let each_key = match (&arms[..], &object.rest) {
            ([], Rest::Ignore) => quote!(while codec::next_key(&mut map)?.is_some() { #other; }),
            ([], Rest::Refuse) => {
                quote!(while let Some(key) = codec::next_key(&mut map)? { #other; })
            }
            ([], Rest::Keep(_)) => quote!(while let Some(key) = codec::next_key(&mut map)? #other),
            _ => {
                quote!(while let Some(key) = codec::next_key(&mut map)? { match &*key { #(#arms)* _ => #other } })
            }
        };
        let result = self.std("Result");
        quote! {
            fn read<'de, A: serde::de::MapAccess<'de>>(mut map: A) -> #result<Self, A::Error> {
                #(#locals)*
                #each_key
                #(#constants)*
                Ok(Self { #(#values),* })
            }
        }
    }

    fn write(&self, object: &Struct, declaration: &Declaration<'_>) -> TokenStream {
        let mut entries: Vec<_> = (object.fields.iter())
            .map(|field| {
                let (key, name) = (&field.key, ident(declaration.surface.field_name(field)));
                match &field.ty {
                    Ty::Const(value) => {
                        let value = constant_ref(value);
                        quote!(map.serialize_entry(#key, #value))
                    }
                    _ if field.required => quote!(map.serialize_entry(#key, &self.#name)),
                    _ => quote!(codec::write_optional(map, #key, &self.#name)),
                }
            })
            .collect();
        entries.extend(kept(object).map(|_| {
            quote!(
                self.additional.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))
            )
        }));
        let (map, last) =
            entries.pop().map_or((quote!(_), quote!(Ok(()))), |last| (quote!(map), last));
        let result = self.std("Result");
        quote! {
            fn write<M: serde::ser::SerializeMap>(&self, #map: &mut M) -> #result<(), M::Error> {
                #(#entries?;)*
                #last
            }
        }
    }
}

fn kept(object: &Struct) -> Option<&Ty> {
    if let Rest::Keep(ty) = &object.rest { Some(ty) } else { None }
}
