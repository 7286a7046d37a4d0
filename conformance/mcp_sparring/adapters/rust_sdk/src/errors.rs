//! The SDK's errors, as the adapter protocol reports them.

use std::error::Error;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;

use crate::protocol::Failure;

const LONGEST_DETAILS: usize = 4000;

pub fn describe(error: &(dyn Error + 'static)) -> Failure {
    // The debug form has every field, and those of its causes.
    let details = Some(format!("{error:?}").chars().take(LONGEST_DETAILS).collect());
    let mut failure = Failure { r#type: name(error), details, ..Failure::new("client", error) };
    for each in std::iter::successors(Some(error), |each| cause(*each)) {
        failure.code = failure.code.or(code(each));
        if !failure.message.contains(&each.to_string()) {
            failure.message += &format!(" (caused by {each})");
        }
        failure.causes.extend(cause(each).map(name));
    }
    failure
}

/// Its source. Two variants keep theirs in a public field instead.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref() {
        Some(ClientInitializeError::TransportError { error, .. }) => Some(error),
        Some(ClientInitializeError::LegacyFallbackFailed { fallback, .. }) => Some(fallback.as_ref()),
        _ => error.source(),
    }
}

/// The name of its variant or type, with which its debug form begins.
fn name(error: &(dyn Error + 'static)) -> String {
    format!("{error:?}").chars().take_while(|each| each.is_alphanumeric() || *each == ':').collect()
}

fn code(error: &(dyn Error + 'static)) -> Option<i32> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ServiceError::McpError(data)), _) | (_, Some(ClientInitializeError::JsonRpcError(data))) => {
            Some(data.code.0)
        }
        _ => None,
    }
}
