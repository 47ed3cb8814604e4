"""The default: signals whose weights are fitted on the workspace's own history."""

from okm.recommend.blend.serving import BlendedContents, BlendedServices
from okm.recommend.signal import Method

METHOD = Method(BlendedServices, BlendedContents)
