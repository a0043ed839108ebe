//! What every turn shares: the registry, the model and its instructions.

use std::sync::Arc;

use crate::{config, error::Result, llm::Model, registry::Registry};

pub struct Agent {
    pub(super) registry: Registry,
    model: Result<Model>,
    pub(super) instructions: String,
}

impl Agent {
    pub fn new(registry: Registry) -> Arc<Self> {
        let config = &registry.services.config;
        let own = config.chat.instructions.iter().map(|text| format!("\n## From this team\n{text}\n"));
        let instructions = own.fold(include_str!("prompt.md").to_owned(), |all, own| all + &own);
        Arc::new(Self { model: Model::new(&config.llm), instructions, registry })
    }

    pub fn model(&self) -> Result<&Model> {
        self.model.as_ref().map_err(Clone::clone)
    }

    pub fn settings(&self) -> &config::Chat {
        &self.registry.services.config.chat
    }
}
