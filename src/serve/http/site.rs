//! The names that this server answers to. Checking `Host` stops DNS rebinding, and checking
//! `Origin` stops other sites' pages.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, HeaderName};

#[derive(Clone, PartialEq)]
pub(super) struct Origin {
    scheme: &'static str,
    host: String,
    /// `None` is the scheme's own.
    port: Option<u16>,
}

impl Origin {
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, authority) = text.split_once("://")?;
        let known = ["http", "https"].into_iter().find(|known| *known == scheme);
        Self::at(known?, authority)
    }

    fn at(scheme: &'static str, authority: &str) -> Option<Self> {
        let authority: Authority = authority
            .parse()
            .ok()
            .filter(|_| !authority.contains('@'))?;
        let usual = if scheme == "https" { 443 } else { 80 };
        Some(Self {
            scheme,
            host: authority.host().to_ascii_lowercase(),
            port: authority.port_u16().filter(|port| *port != usual),
        })
    }

    fn ip(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

pub(super) struct Site {
    scheme: &'static str,
    address: SocketAddr,
    public: Option<Origin>,
}

impl Site {
    pub fn new(scheme: &'static str, address: SocketAddr, public: Option<Origin>) -> Self {
        Self {
            scheme,
            address,
            public,
        }
    }

    pub fn url(&self) -> String {
        let own = || format!("{}://{}", self.scheme, self.address);
        self.public.as_ref().map_or_else(own, Origin::to_string)
    }

    /// Says what is wrong with a request that is not meant for this site, or not from it.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let host = only(headers, HOST).and_then(|host| Origin::at(self.scheme, host));
        let host = host.filter(|host| self.answers_to(host));
        let host = host.ok_or("the Host header does not name this server (see --public-url)")?;
        if !headers.contains_key(ORIGIN) {
            return Ok(());
        }
        match only(headers, ORIGIN).and_then(Origin::parse) {
            Some(origin) if origin == host || Some(&origin) == self.public.as_ref() => Ok(()),
            _ => Err("requests from other origins are refused"),
        }
    }

    /// The port is left alone: a tunnel changes it, and rebinding is done with names.
    fn answers_to(&self, asked: &Origin) -> bool {
        asked.host == "localhost"
            || asked
                .ip()
                .is_some_and(|ip| ip.is_loopback() || ip == self.address.ip())
            || self
                .public
                .as_ref()
                .is_some_and(|public| public.host == asked.host)
    }
}

/// A header that is given exactly once.
pub(super) fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (Some(value), None) => value.to_str().ok(),
        _ => None,
    }
}
