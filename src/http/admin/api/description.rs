//! Adds each route together with its OpenAPI description, which is made from the handler's own types.

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::Uri;
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::db;
use crate::http::admin::query::{self, Nothing, Paging};
use crate::http::admin::{Admin, ApiError, Port};
use crate::services::browse::{Page, Scope};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
struct PageOf<T> {
    items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last.
    cursor: Option<String>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Error {
    error: String,
    /// Only with 410 from the feed: the oldest cursor that is whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

pub struct Api {
    router: Router<Port>,
    paths: Value,
    answers: SchemaGenerator,
}

fn inlined<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

fn parameters<T: JsonSchema>() -> Vec<Value> {
    let parameter = |(name, schema): (&String, &Value)| json!({ "name": name, "in": "query", "schema": schema });
    inlined::<T>()["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(parameter)
        .collect()
}

impl Api {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .for_serialize()
            .with(|s| s.definitions_path = "/components/schemas".into());
        Self {
            router: Router::new(),
            paths: json!({}),
            answers: settings.into_generator(),
        }
    }

    fn add<T: JsonSchema>(
        mut self,
        path: &str,
        method: &str,
        mut operation: Value,
        handler: MethodRouter<Port>,
    ) -> Self {
        let answer = |description, schema| json!({ "description": description, "content": { "application/json": { "schema": schema } } });
        operation["responses"] = json!({
            "200": answer("Done", self.answers.subschema_for::<T>()),
            "default": answer("400, 401, 404, 409, 410, 500 or 503, with the cause", self.answers.subschema_for::<Error>()),
        });
        let path = format!("/api/v1/{path}");
        self.paths[&path][method] = operation;
        Self {
            router: self.router.route(&path, handler),
            ..self
        }
    }

    pub fn read<Q, T, F>(self, path: &str, summary: &str, read: fn(Admin, Q) -> F) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        T: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<T, ApiError>> + Send + 'static,
    {
        let handler = async move |State(admin): State<Admin>, uri: Uri| {
            let query = query::parameters(&uri)?;
            read(admin, query).await.map(Json)
        };
        self.add::<T>(
            path,
            "get",
            json!({ "summary": summary, "parameters": parameters::<Q>() }),
            get(handler),
        )
    }

    /// Newest first. `id` gives a row's cursor.
    pub fn list<Q, T, F>(
        self,
        path: &str,
        summary: &str,
        id: fn(&T) -> i64,
        list: fn(Admin, Q, Page) -> F,
    ) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        T: Serialize + JsonSchema + 'static,
        F: Future<Output = db::Result<Vec<T>>> + Send + 'static,
    {
        let handler = async move |State(admin): State<Admin>, uri: Uri| {
            let (filter, page) = query::filter_and_page(&uri)?;
            let items = list(admin, filter, page).await?;
            let cursor = items
                .last()
                .filter(|_| items.len() as i64 == page.limit)
                .map(|last| id(last).to_string());
            Ok::<_, ApiError>(Json(PageOf { items, cursor }))
        };
        let parameters = [parameters::<Q>(), parameters::<Paging>()].concat();
        self.add::<PageOf<T>>(
            path,
            "get",
            json!({ "summary": summary, "parameters": parameters }),
            get(handler),
        )
    }

    pub fn show<T, F>(
        self,
        collection: &'static str,
        summary: &str,
        show: fn(Admin, i64) -> F,
    ) -> Self
    where
        T: Serialize + JsonSchema + 'static,
        F: Future<Output = db::Result<Option<T>>> + Send + 'static,
    {
        let handler = async move |State(admin): State<Admin>,
                                  id: Result<Path<i64>, PathRejection>,
                                  uri: Uri| {
            query::parameters::<Nothing>(&uri)?;
            let Path(id) = id.map_err(|_| {
                ApiError::Invalid("the ID must be the number that a list gives".into())
            })?;
            show(admin, id)
                .await?
                .map(Json)
                .ok_or_else(|| ApiError::NotFound(format!("{id} in {collection}")))
        };
        let id = json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "integer" } });
        self.add::<T>(
            &format!("{collection}/{{id}}"),
            "get",
            json!({ "summary": summary, "parameters": [id] }),
            get(handler),
        )
    }

    /// The same for what the provider has an ID for. `find` gives the numbers of the rows that a text can mean.
    pub fn show_by_any_id<T, F, G>(
        self,
        collection: &'static str,
        summary: &str,
        find: fn(Admin, String, Scope) -> G,
        show: fn(Admin, i64) -> F,
    ) -> Self
    where
        T: Serialize + JsonSchema + 'static,
        F: Future<Output = db::Result<Option<T>>> + Send + 'static,
        G: Future<Output = db::Result<Vec<i64>>> + Send + 'static,
    {
        let handler = async move |State(admin): State<Admin>,
                                  id: Result<Path<String>, PathRejection>,
                                  uri: Uri| {
            let Path(id) = id.map_err(|rejection| ApiError::Invalid(rejection.body_text()))?;
            let shown = match find(admin.clone(), id.clone(), query::parameters(&uri)?).await?[..] {
                [] => None,
                [number] => show(admin, number).await?,
                _ => {
                    let remedy =
                        "Choose one with `provider`, `account` or `mode`, or by its number";
                    return Err(ApiError::Refused(format!(
                        "{id} names several {collection}. {remedy}"
                    )));
                }
            };
            shown
                .map(Json)
                .ok_or_else(|| ApiError::NotFound(format!("{id} in {collection}")))
        };
        let id = json!({
            "name": "id", "in": "path", "required": true, "schema": { "type": ["integer", "string"] },
            "description": "The number that a list gives, or else the provider's ID",
        });
        let parameters = [vec![id], parameters::<Scope>()].concat();
        self.add::<T>(
            &format!("{collection}/{{id}}"),
            "get",
            json!({ "summary": summary, "parameters": parameters }),
            get(handler),
        )
    }

    pub fn post<B: JsonSchema, Q: JsonSchema, T: JsonSchema>(
        self,
        path: &str,
        summary: &str,
        handler: MethodRouter<Port>,
    ) -> Self {
        let body = json!({ "required": true, "content": { "application/json": { "schema": inlined::<B>() } } });
        self.add::<T>(
            path,
            "post",
            json!({ "summary": summary, "parameters": parameters::<Q>(), "requestBody": body }),
            handler,
        )
    }

    pub fn finish(mut self) -> (Router<Port>, Value) {
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "Hookledger admin API", "version": env!("CARGO_PKG_VERSION") },
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": {
                "schemas": self.answers.take_definitions(true),
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            },
        });
        (self.router, document)
    }
}
