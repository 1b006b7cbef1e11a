//! Whose certificates are trusted: `sslrootcert`, `sslcrl` and `sslcrldir`.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, pem::PemObject};

use super::{Mode, file_option};
use crate::store::postgres::connection::{files, options::Options};

#[derive(Debug)]
pub(super) struct Trust {
    pub roots: Arc<[CertificateDer<'static>]>,
    /// If there is a file or folder of lists, each certificate must be covered by one.
    pub revocations: Option<Vec<CertificateRevocationListDer<'static>>>,
    pub checks_name: bool,
}

pub(super) struct TrustFiles {
    mode: Mode,
    roots: Option<File>,
    system_roots: OnceLock<Arc<[CertificateDer<'static>]>>,
    crl: Option<File>,
    crl_folder: Option<PathBuf>,
}

struct File {
    option: &'static str,
    path: PathBuf,
    must_exist: bool,
}

impl TrustFiles {
    pub(super) fn new(options: &Options, mode: Mode) -> Self {
        // libpq passes over a missing file. A slip in the string would then turn a check off.
        let file = |option, default| {
            let path = file_option(options, option, default)?;
            Some(File { option, path, must_exist: options.is_in_string(option) })
        };
        let named_roots = options.text("sslrootcert");
        let mut roots = file("sslrootcert", "root.crt").filter(|_| named_roots != Some("system"));
        if let Some(roots) = &mut roots {
            roots.must_exist |= named_roots.is_some() && mode >= Mode::VerifyCa;
        }
        let crl_folder = options.path("sslcrldir");
        let has_crl = crl_folder.is_none() || options.text("sslcrl").is_some();
        let crl = file("sslcrl", "root.crl").filter(|_| has_crl);
        Self { mode, roots, system_roots: OnceLock::new(), crl, crl_folder }
    }

    /// Gives `None` if any certificate will do.
    pub(super) fn load(&self) -> Result<Option<Trust>, String> {
        let (roots, checks_name) = match self.roots.as_ref().map_or(Ok(None), File::read)? {
            Some(roots) => (roots.into(), self.mode == Mode::VerifyFull),
            None if self.mode < Mode::VerifyCa => return Ok(None),
            // Anyone can get a certificate from these, so only its name proves something.
            None => {
                let load = || rustls_native_certs::load_native_certs().certs.into();
                (Arc::clone(self.system_roots.get_or_init(load)), true)
            }
        };
        let mut revocations = self.crl.as_ref().map_or(Ok(None), File::read)?;
        if let Some(folder) = &self.crl_folder {
            let lists = revocations.get_or_insert_default();
            let paths = lists_in(folder);
            for path in paths.map_err(|error| format!("sslcrldir {}: {error}", folder.display()))? {
                let file = File { option: "sslcrldir", path, must_exist: true };
                lists.extend(file.read()?.into_iter().flatten());
            }
        }
        Ok(Some(Trust { roots, revocations, checks_name }))
    }
}

impl File {
    fn read<T: PemObject>(&self) -> Result<Option<Vec<T>>, String> {
        match read_pem(&self.path) {
            Ok(None) if self.must_exist => Err("no such file can be found".to_owned()),
            found => found,
        }
        .map_err(|problem| format!("{} {}: {problem}", self.option, self.path.display()))
    }
}

/// Gives `None` if there is no such file.
pub(super) fn read_pem<T: PemObject>(path: &Path) -> Result<Option<Vec<T>>, String> {
    let Some(pem) = files::read(path).map_err(|error| error.to_string())? else { return Ok(None) };
    // The parser's errors quote lines, and the file may also hold a key.
    match T::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>() {
        Ok(items) if items.is_empty() => Err("it holds nothing of that kind in PEM".into()),
        Ok(items) => Ok(Some(items)),
        Err(_) => Err("it is not valid PEM".into()),
    }
}

/// `openssl rehash` gives each list a name that ends in `.r0`, `.r1` and so on.
fn lists_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let number = path.extension().and_then(|it| it.to_str()?.strip_prefix('r'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    });
    Ok(paths)
}
