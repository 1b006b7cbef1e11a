//! Marks the types that contain themselves.
//!
//! Every link of a cycle is marked, not just one, so that the choice does not depend on the order of definitions.

use super::{Kind, Model, Ty, TypeId};

pub(super) fn break_cycles(model: &mut Model) {
    let mentions = |kind: &Kind| {
        if let Kind::Alias(ty) = kind { Vec::from_iter(ty.mention()) } else { Vec::new() }
    };
    let edges: Vec<_> = model.types.iter().map(|def| mentions(&def.kind)).collect();
    let component = components(&edges);
    for (index, def) in model.types.iter_mut().enumerate() {
        if let (Kind::Alias(ty), [next]) = (&def.kind, &edges[index][..])
            && component[next.0] == component[index]
        {
            def.kind = Kind::Newtype(ty.clone());
        }
    }

    let contained =
        |kind: &mut Kind| inline_types(kind).into_iter().filter_map(|ty| ty.mention()).collect();
    let edges: Vec<_> = model.types.iter_mut().map(|def| contained(&mut def.kind)).collect();
    let component = components(&edges);
    let is_alias: Vec<_> =
        model.types.iter().map(|def| matches!(def.kind, Kind::Alias(_))).collect();
    for (index, def) in model.types.iter_mut().enumerate() {
        for ty in inline_types(&mut def.kind) {
            if let Ty::Named(id) = *ty
                && component[id.0] == component[index]
                && !is_alias[id.0]
            {
                *ty = Ty::Recursive(id);
            }
        }
    }
}

/// The named types that are stored inside this one, and not behind a list or a map.
fn inline_types(kind: &mut Kind) -> Vec<&mut Ty> {
    fn named(ty: &mut Ty) -> Option<&mut Ty> {
        match ty {
            Ty::Nullable(inner) => named(inner),
            Ty::Named(_) => Some(ty),
            _ => None,
        }
    }
    let members: Vec<_> = match kind {
        Kind::Struct(object) => object.fields.iter_mut().map(|field| &mut field.ty).collect(),
        Kind::Union(union) => union.variants.iter_mut().map(|variant| &mut variant.ty).collect(),
        Kind::Tuple(tuple) => tuple.items.iter_mut().collect(),
        Kind::Alias(ty) | Kind::Newtype(ty) => vec![ty],
        Kind::Enum(_) => Vec::new(),
    };
    members.into_iter().filter_map(named).collect()
}

/// Labels each node with its strongly connected component, by Kosaraju's algorithm.
fn components(edges: &[Vec<TypeId>]) -> Vec<Option<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    let mut entered = vec![false; edges.len()];
    let mut finished = Vec::new();
    let mut stack: Vec<_> = (0..edges.len()).map(|node| (node, false)).collect();
    while let Some((node, is_leaving)) = stack.pop() {
        if is_leaving {
            finished.push(node);
        } else if !std::mem::replace(&mut entered[node], true) {
            stack.push((node, true));
            for next in &edges[node] {
                reversed[next.0].push(node);
                stack.push((next.0, false));
            }
        }
    }
    let mut component = vec![None; edges.len()];
    let mut stack: Vec<_> = finished.into_iter().map(|node| (node, node)).collect();
    while let Some((node, root)) = stack.pop() {
        if component[node].is_none() {
            component[node] = Some(root);
            stack.extend(reversed[node].iter().map(|&previous| (previous, root)));
        }
    }
    component
}
