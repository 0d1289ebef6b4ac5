//! Capabilities and Get.

use crate::encoding::{Found, encoding, notification, scalar, subtree};
use crate::path::{MODELS, Pattern};
use crate::proto::{CapabilityResponse, DataType, Encoding, GetRequest, GetResponse, ModelData, VERSION};
use crate::sampler::Sampler;
use tonic::Status;

/// A response is held whole until the client has read it. This is all that the largest switch has, twice.
const MOST_LEAVES: usize = 60_000;

pub fn capabilities() -> CapabilityResponse {
    let model = |(_, name, organization, version): (&str, &str, &str, &str)| ModelData {
        name: name.into(),
        organization: organization.into(),
        version: version.into(),
    };
    CapabilityResponse {
        supported_models: MODELS.map(model).into(),
        supported_encodings: [Encoding::Json, Encoding::Proto, Encoding::JsonIetf].map(i32::from).into(),
        gnmi_version: VERSION.into(),
    }
}

pub async fn get(sampler: &Sampler, request: GetRequest) -> Result<GetResponse, Status> {
    let (prefix, encoding) = (request.prefix.as_ref(), encoding(request.encoding)?);
    let patterns = Pattern::list(prefix, &request.path, &request.use_models)?;
    if request.r#type() == DataType::Config {
        return Err(Status::not_found("the switch shows only its state"));
    }
    let (snapshot, mut response, mut leaves) = (sampler.fresh().await?, GetResponse::default(), 0);
    for pattern in patterns {
        let found = snapshot.leaves.iter().filter_map(|(path, leaf)| Some((pattern.matches(path)?, (&path[..], leaf))));
        let found: Vec<(usize, Found)> = found.collect();
        leaves += found.len();
        if found.is_empty() {
            return Err(pattern.not_found());
        } else if leaves > MOST_LEAVES {
            return Err(Status::resource_exhausted(format!("a Get may have {MOST_LEAVES} leaves")));
        }
        let updates = if encoding == Encoding::Proto {
            found.into_iter().map(|(_, leaf)| scalar(leaf)).collect()
        } else {
            let nodes = found.chunk_by(|(depth, one), (next_depth, next)| one.0[..*depth] == next.0[..*next_depth]);
            let update = |node: &[(usize, Found)]| {
                subtree(&Vec::from_iter(node.iter().map(|(_, leaf)| *leaf)), node[0].0, encoding == Encoding::JsonIetf)
            };
            nodes.map(update).collect()
        };
        response.notification.push(notification(&snapshot, prefix, updates));
    }
    Ok(response)
}
