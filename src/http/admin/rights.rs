//! Rights as types. A handler names one in its first argument, which lets nobody else in.

use crate::domain::access::Right;

/// A right, as a type.
pub trait RequiredRight: Send + Sync + 'static {
    const RIGHT: Right;
}

macro_rules! rights_as_types {
    ($($right:ident),*) => {$(
        pub enum $right {}

        impl RequiredRight for $right {
            const RIGHT: Right = Right::$right;
        }
    )*};
}

rights_as_types!(ReadSales, RegisterOrders, Act, Browse, Repair, ManageAccess);

/// The first argument of every handler.
pub trait Guard {
    /// `None` lets anyone in.
    const RIGHT: Option<Right>;
}

/// The types by which axum knows a handler: a marker of its own, and then the arguments.
pub trait GuardedArguments: 'static {
    type Guard: Guard;
}

macro_rules! guarded_arguments {
    ($($other:ident),*) => {
        impl<Marker: 'static, G: Guard + 'static, $($other: 'static),*> GuardedArguments
            for (Marker, G, $($other,)*)
        {
            type Guard = G;
        }
    };
}

guarded_arguments!();
guarded_arguments!(A);
guarded_arguments!(A, B);
guarded_arguments!(A, B, C);
