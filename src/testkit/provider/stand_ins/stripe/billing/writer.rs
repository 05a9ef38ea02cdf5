//! What the writers of the billing objects share.

use super::objects::LifeObjects;
use crate::testkit::provider::stand_ins::stripe::json::{Json, object, only_if};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

#[derive(Clone, Copy)]
pub struct BillingWriter<'a> {
    pub objects: &'a LifeObjects,
    /// The version to write in. A request to the API may ask for another than the merchant's own.
    pub version: ApiVersion,
}

impl<'a> BillingWriter<'a> {
    /// A member that 2025-03-31.basil removed.
    pub fn until_basil(self, value: impl Into<Json<'a>>) -> Json<'a> {
        only_if(self.version < ApiVersion::Basil, value)
    }

    /// A member that 2025-03-31.basil added.
    pub fn since_basil(self, value: impl Into<Json<'a>>) -> Json<'a> {
        only_if(self.version >= ApiVersion::Basil, value)
    }

    /// The subscription's metadata. Its invoices show a copy, and its payments do not.
    pub fn metadata(self) -> Json<'a> {
        match self.objects.life.reference_key("metadata") {
            Some(key) => Json::Object(vec![(key, Json::from(&self.objects.life.reference))]),
            None => object! {},
        }
    }
}

pub fn empty_list<'a>() -> Json<'a> {
    Json::List(Vec::new())
}

/// A list inside an object, with all of its items.
pub fn whole_list<'a>(data: Vec<Json<'a>>, url: String) -> Json<'a> {
    let count = data.len() as i64;
    object! {
        "object": "list",
        "data": data,
        "has_more": false,
        "total_count": count,
        "url": url,
    }
}
