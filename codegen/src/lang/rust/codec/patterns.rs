/// A regular expression that is compiled on first use.
pub struct Pattern(&'static str, std::sync::OnceLock<regress::Regex>);

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self(source, std::sync::OnceLock::new())
    }
}

impl Check<String> for &Pattern {
    fn fault(self, text: &String) -> Option<String> {
        let compile = || regress::Regex::with_flags(self.0, "u").expect("the generator has compiled this pattern");
        self.1.get_or_init(compile).find(text).is_none().then(|| format!("a string that matches `{}`", self.0))
    }
}
