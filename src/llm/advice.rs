//! What to set for the model servers that people run themselves, and whether a server has the configured model.

use serde_json::Value;

use super::Usage;
use crate::{
    config::Chat,
    error::{Error, Result},
    text,
};

/// About what the instructions and the tools take.
const PROMPT_TOKENS: u64 = 7000;

const OLLAMA: &str = "Ollama cuts a prompt to its context length, 4,096 tokens by default, without an error; start it \
                      with OLLAMA_CONTEXT_LENGTH=32768 or more";

const SMALL_WINDOW: &str = "lower `chat.max_reply_tokens` and `chat.context_tokens` until both and 7,000 tokens of \
                            prompt fit the model's window, or widen that (vLLM: --max-model-len)";

/// What to do about a refusal, where the provider's words do not say.
pub fn for_refusal(message: &str) -> Option<&'static str> {
    let is_about_room = ["maximum context length", "max_model_len", "context size", "is too large"];
    if message.contains("v1/responses") {
        return Some("set `llm.provider` to \"openai-responses\"");
    }
    is_about_room.iter().any(|words| message.contains(words)).then_some(SMALL_WINDOW)
}

/// A server that cuts a prompt shows it only by counting no more tokens than a small window holds.
pub fn for_cut_prompt(request_bytes: usize, usage: &Usage) -> Option<String> {
    /// No tokenizer gets more than this out of our prompts.
    const MOST_BYTES_PER_TOKEN: u64 = 6;
    let counted = usage.input_tokens + usage.cache_read_tokens;
    let fills_default_window = (4090..=4096).contains(&counted);
    let is_too_few = (2000..=4096).contains(&counted) && request_bytes as u64 / MOST_BYTES_PER_TOKEN > counted;
    (fills_default_window || is_too_few).then(|| {
        format!("the model's server read {counted} tokens, so the model may not have seen the whole prompt. {OLLAMA}")
    })
}

/// Judges `name` by a server's list of models. Gives what the operator should know.
pub fn judge(name: &str, list: &Value, chat: &Chat) -> Result<Option<String>> {
    let models = list["data"].as_array().map_or(&[][..], Vec::as_slice);
    // Gemini lists "models/NAME", and Ollama "NAME:latest".
    fn plain(id: &str) -> &str {
        id.trim_start_matches("models/").trim_end_matches(":latest")
    }
    let ids = || models.iter().filter_map(|model| model["id"].as_str()).map(plain);
    let named = models.iter().find(|model| model["id"].as_str().map(plain) == Some(plain(name)));
    let model = match (named, models) {
        (Some(model), _) => model,
        (None, []) => return Ok(Some("it lists no models, so the name is unchecked".to_owned())),
        // llama.cpp serves its one model under any name.
        (None, [only]) if only["owned_by"] == "llamacpp" => only,
        (None, _) => {
            let hint = text::clip(&text::suggest(name, ids()), 600);
            return Err(Error::field("llm.model", format!("the provider has no model {}; {hint}", text::quote(name))));
        }
    };
    let least = u64::from(chat.max_reply_tokens) + PROMPT_TOKENS;
    match model["max_model_len"].as_u64() {
        Some(window) if window < least => {
            Err(Error::field("chat.max_reply_tokens", format!("the model's window is {window} tokens; {SMALL_WINDOW}")))
        }
        Some(window) if window < least + chat.context_tokens as u64 => {
            Ok(Some(format!("a long conversation will not fit its {window} tokens; {SMALL_WINDOW}")))
        }
        _ => Ok((model["owned_by"] == "library").then(|| OLLAMA.to_owned())),
    }
}
